package io.gpuplace.cli;

import static io.gpuplace.base.settings.Setting.ALLOW_BUSY;
import static io.gpuplace.base.settings.Setting.CA_FILE;
import static io.gpuplace.base.settings.Setting.COORDINATOR;
import static io.gpuplace.base.settings.Setting.CPU_POLICY;
import static io.gpuplace.base.settings.Setting.DIAGNOSE;
import static io.gpuplace.base.settings.Setting.EXCLUDE_NICS;
import static io.gpuplace.base.settings.Setting.GPUS_PER_RANK;
import static io.gpuplace.base.settings.Setting.IDLE_AFTER;
import static io.gpuplace.base.settings.Setting.IDS;
import static io.gpuplace.base.settings.Setting.INTERVAL;
import static io.gpuplace.base.settings.Setting.JOB_ID;
import static io.gpuplace.base.settings.Setting.JOB_MAPPING_DIR;
import static io.gpuplace.base.settings.Setting.MIN_MEMORY;
import static io.gpuplace.base.settings.Setting.MODEL;
import static io.gpuplace.base.settings.Setting.MPI;
import static io.gpuplace.base.settings.Setting.NCCL_TOPOLOGY;
import static io.gpuplace.base.settings.Setting.NODE_NAME;
import static io.gpuplace.base.settings.Setting.ON_HEALTH_CHANGE;
import static io.gpuplace.base.settings.Setting.OPENMP;
import static io.gpuplace.base.settings.Setting.PIN_NIC;
import static io.gpuplace.base.settings.Setting.RECORD;
import static io.gpuplace.base.settings.Setting.SHARE;
import static io.gpuplace.base.settings.Setting.SIMULATE;
import static io.gpuplace.base.settings.Setting.STALL_AFTER;
import static io.gpuplace.base.settings.Setting.STATE_DIR;
import static io.gpuplace.base.settings.Setting.USE_NICS;
import static io.gpuplace.base.settings.Setting.VENDOR;
import static io.gpuplace.base.settings.Setting.VERBOSE;
import static io.gpuplace.base.settings.Setting.VISIBLE;
import static io.gpuplace.base.settings.Setting.WAIT;

import io.gpuplace.base.settings.Setting;
import java.util.ArrayList;
import java.util.List;

/** The settings that a kind of command takes as options. */
public enum SettingSet {
    /** For commands that ask the coordinator. */
    CLIENT,
    /** For commands that need to know the network between nodes. */
    FABRIC,
    /** For commands that look at this node. */
    NODE,
    /** For commands that show which NICs ranks get. */
    TOPO,
    /** For commands that plan. */
    PLAN,
    /** For commands that place an MPI job from within. */
    MAP,
    RUN,
    AGENT;

    List<Setting> settings() {
        return switch (this) {
            case CLIENT -> List.of(COORDINATOR, CA_FILE);
            case FABRIC -> List.of(Setting.FABRIC);
            case NODE -> List.of(SIMULATE, NODE_NAME, STATE_DIR, VENDOR, NCCL_TOPOLOGY);
            case TOPO -> NODE.with(List.of(USE_NICS, EXCLUDE_NICS));
            case PLAN -> TOPO.with(List.of(JOB_ID, GPUS_PER_RANK, MIN_MEMORY, MODEL, SHARE, ALLOW_BUSY, CPU_POLICY));
            case MAP -> PLAN.with(CLIENT.with(List.of(MPI)));
            case AGENT ->
                TOPO.with(CLIENT.with(List.of(INTERVAL, IDLE_AFTER, STALL_AFTER, JOB_MAPPING_DIR, ON_HEALTH_CHANGE)));
            case RUN -> PLAN.with(CLIENT.with(List.of(VISIBLE, IDS, WAIT, PIN_NIC, OPENMP, DIAGNOSE, RECORD, VERBOSE)));
        };
    }

    private List<Setting> with(List<Setting> more) {
        List<Setting> all = new ArrayList<>(settings());
        all.addAll(more);
        return all;
    }
}
