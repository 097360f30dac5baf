package io.gpuplace.api.internal.judge;

import io.gpuplace.api.internal.evidence.RankProcess;

/** What a rank's GPU did during the watch. Waiting looks like work by its utilisation, but it touches no memory. */
enum GpuState {
    WORKS("the GPU works"),
    /** A kernel runs all the time on a few multiprocessors and touches no memory, as one of NCCL's does while it waits. */
    WAITS("the GPU runs a kernel that touches no memory"),
    /** The same with a kernel that can't be NCCL's. It may be endless, or pure arithmetic. */
    LOOPS("the GPU runs a kernel of the program's own that touches no memory"),
    IDLE("nothing runs on the GPU"),
    UNKNOWN("");

    private static final int MIN_ACTIVE_PERCENT = 25;

    /** NCCL takes at most 64 multiprocessors, and mostly 32 or fewer, of the 132 on an H100. */
    private static final int MAX_NCCL_SM_PERCENT = 60;

    private final String description;

    GpuState(String description) {
        this.description = description;
    }

    String description() {
        return description;
    }

    static GpuState of(RankProcess process) {
        RankProcess.Gpu gpu = process.gpu();
        if (!ProcessAnalysis.lives(process) || gpu == null || gpu.busyPercent() == null) {
            return UNKNOWN;
        }
        int busy = gpu.busyPercent();
        Integer own = gpu.ownPercent();
        if (own != null && own == 0) {
            return IDLE;
        }
        Integer active = gpu.activePercent();
        if (active == null) {
            return busy == 0 ? IDLE : UNKNOWN;
        }
        if (active >= MIN_ACTIVE_PERCENT) {
            return WORKS;
        }
        if (busy < RankProcess.MIN_BUSY_PERCENT) {
            return busy == 0 && active == 0 ? IDLE : UNKNOWN;
        }
        Integer sm = gpu.smPercent();
        boolean fillsGpu = sm != null && sm > MAX_NCCL_SM_PERCENT;
        return process.usesNccl() && !fillsGpu ? WAITS : LOOPS;
    }
}
