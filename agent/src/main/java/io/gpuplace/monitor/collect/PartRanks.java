package io.gpuplace.monitor.collect;

import io.gpuplace.api.Placement;
import io.gpuplace.api.Rank;
import io.gpuplace.api.internal.Ranks;
import io.gpuplace.machine.GpuDevice;
import io.gpuplace.system.gpu.GpuSample;
import io.gpuplace.system.linux.Proc;
import io.gpuplace.system.linux.ProcessId;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Finds the processes of the ranks that the resident agent follows, without a look at every process of the node. */
public final class PartRanks {
    private static final int MAX_PROCESSES_PER_RANK = 64;

    private PartRanks() {}

    /** @param part one of the sample's jobs. Its ranks that have not arrived are left out. */
    public static List<LocalRank> of(Placement part, Sample sample, Proc proc) {
        Launch launch = Launch.of(part);
        Map<Integer, List<GpuDevice>> gpusByPid = LocalRank.gpusByPid(sample);
        List<LocalRank> ranks = new ArrayList<>();
        for (Rank rank : part.ranks()) {
            Long pid = rank.seen() == null ? null : rank.seen().pid();
            if (pid != null) {
                List<String> uuids = Ranks.gpusInUse(rank);
                List<GpuDevice> given = sample.driver.devices().stream()
                        .map(GpuSample::gpu)
                        .filter(gpu -> uuids.contains(gpu.uuid().text()))
                        .toList();
                List<ProcessId> processes = Rank.ENDED.equals(rank.state())
                        ? List.of()
                        : family(pid.intValue(), onGpus(sample, launch, rank.rank()), proc);
                ranks.add(LocalRank.of(launch, rank.rank(), processes, given, proc, gpusByPid));
            }
        }
        return ranks;
    }

    private static List<Integer> onGpus(Sample sample, Launch launch, int rank) {
        ProcessCollector.Result processes = sample.processes;
        return processes != null
                ? processes.contexts().stream()
                        .filter(context -> context.membership().rank() == rank
                                && context.membership().job().equals(launch.key()))
                        .map(context -> context.attribution().process().pid())
                        .toList()
                : List.of();
    }

    /** The rank's own process, those on its GPUs, and their descendants. */
    private static List<ProcessId> family(int own, List<Integer> onGpus, Proc proc) {
        Deque<Integer> next = new ArrayDeque<>(onGpus);
        next.addFirst(own);
        Set<Integer> visited = new HashSet<>();
        List<ProcessId> family = new ArrayList<>();
        while (!next.isEmpty() && visited.size() < MAX_PROCESSES_PER_RANK) {
            int pid = next.removeFirst();
            if (visited.add(pid)) {
                proc.identify(pid).ifPresent(family::add);
                next.addAll(proc.children(pid));
            }
        }
        return family;
    }
}
