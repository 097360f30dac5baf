package io.gpuplace.monitor.collect;

import io.gpuplace.api.AllocationRef;
import io.gpuplace.job.JobKey;
import io.gpuplace.machine.GpuDevice;
import io.gpuplace.system.linux.Proc;
import io.gpuplace.system.linux.ProcessId;
import io.gpuplace.system.linux.ProcessUsage;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A rank on this node, whether or not it uses a GPU.
 *
 * @param size of the job; 0 where the launcher doesn't say
 * @param processes with the one that does its work first; none if it has ended
 * @param gpus those that it computes on, or else those that it was given
 * @param gpuPids its processes that the driver lists
 * @param spawned whether no launcher gave it a number, so that {@code rank} is only its place in the order of starting
 */
public record LocalRank(
        JobKey job,
        @Nullable AllocationRef allocation,
        int size,
        int rank,
        List<ProcessId> processes,
        List<GpuDevice> gpus,
        List<Integer> gpuPids,
        boolean spawned) {
    private static final List<String> SHELLS = List.of("bash", "dash", "sh", "zsh");

    /** A rank's work is done by its process on a GPU, or else by its busiest, and not by the script around it. */
    static LocalRank of(
            Launch launch,
            int rank,
            List<ProcessId> processes,
            List<GpuDevice> given,
            Proc proc,
            Map<Integer, List<GpuDevice>> gpusByPid) {
        List<ProcessId> sorted = new ArrayList<>(processes);
        if (sorted.size() > 1) {
            Map<ProcessId, Long> cpuMillis = new HashMap<>();
            sorted.forEach(process -> cpuMillis.put(
                    process, proc.usage(process).map(ProcessUsage::cpuMillis).orElse(0L)));
            Set<ProcessId> shells = sorted.stream()
                    .filter(process -> SHELLS.contains(proc.executable(process.pid())
                            .map(program -> String.valueOf(program.getFileName()))
                            .orElse("")))
                    .collect(Collectors.toSet());
            sorted.sort(Comparator.comparing((ProcessId process) -> !gpusByPid.containsKey(process.pid()))
                    .thenComparing(shells::contains)
                    .thenComparingLong(process -> -cpuMillis.getOrDefault(process, 0L)));
        }
        List<Integer> gpuPids = sorted.stream()
                .map(ProcessId::pid)
                .filter(gpusByPid::containsKey)
                .toList();
        List<GpuDevice> used = gpuPids.isEmpty() ? given : gpusByPid.getOrDefault(gpuPids.getFirst(), given);
        return new LocalRank(launch.key(), launch.allocation(), launch.size(), rank, sorted, used, gpuPids, false);
    }

    LocalRank spawned(boolean value) {
        return new LocalRank(job, allocation, size, rank, processes, gpus, gpuPids, value);
    }

    /** Each process's GPUs, the one where it holds most memory first: PyTorch often leaves a stray context on another. */
    static Map<Integer, List<GpuDevice>> gpusByPid(Sample sample) {
        Map<Integer, List<GpuDevice>> gpus = new HashMap<>();
        ProcessCollector.Result processes = sample.processes;
        if (processes != null) {
            processes.contexts().stream()
                    .sorted(Comparator.comparingLong(context -> -Objects.requireNonNullElse(context.usedBytes(), 0L)))
                    .forEach(context -> gpus.computeIfAbsent(
                                    context.attribution().process().pid(), _ -> new ArrayList<>())
                            .add(context.gpu()));
        }
        return gpus;
    }

    public @Nullable ProcessId main() {
        return processes.isEmpty() ? null : processes.getFirst();
    }
}
