package io.gpuplace.resident;

import io.gpuplace.gpu.GpuSensors;
import io.gpuplace.linux.Proc;
import io.gpuplace.state.Claims;
import io.gpuplace.topology.Machine;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * The parts of a node that the agent reads.
 *
 * @param board its CPUs, PCI tree and NICs; the GPUs come from the sensors
 * @param podLogs the kubelet's folder of logs, whose entries give the pods' names
 */
public record WatchedNode(
        String name,
        boolean simulated,
        @Nullable String machineId,
        Proc proc,
        Claims claims,
        GpuSensors.Source sensors,
        Machine board,
        Path podLogs) {}
