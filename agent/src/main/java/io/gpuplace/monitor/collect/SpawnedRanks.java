package io.gpuplace.monitor.collect;

import io.gpuplace.job.Launcher;
import io.gpuplace.system.linux.Proc;
import io.gpuplace.system.linux.ProcessId;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Finds the ranks that a program has started itself, as {@code torch.multiprocessing.spawn} and Lightning do. No launcher's
 * variables tie them together, so they pass for separate jobs, or for one rank and its children.
 */
final class SpawnedRanks {
    private SpawnedRanks() {}

    /**
     * Each such family, in the order in which its members started. That is their ranks' order, if the job has one node.
     *
     * @param onGpus the processes that have a GPU open, with what their variables and claims make of them
     */
    static List<List<ProcessId>> among(Map<ProcessId, RankMembership> onGpus, Proc proc) {
        Map<ProcessId, Map<ProcessId, RankMembership>> families = new LinkedHashMap<>();
        onGpus.forEach((process, member) -> families.computeIfAbsent(
                        spawnerOf(process, proc),
                        _ -> new TreeMap<>(
                                Comparator.comparingLong(ProcessId::startTicks).thenComparingInt(ProcessId::pid)))
                .put(process, member));
        return families.values().stream()
                .filter(family -> family.size() > 1 && !areRanksAlready(family.values()))
                .filter(family ->
                        family.values().stream().map(RankMembership::launch).allMatch(SpawnedRanks::hasNoLauncher))
                .map(family -> List.copyOf(family.keySet()))
                .toList();
    }

    /** Its parent if that runs the same program, and else itself. */
    private static ProcessId spawnerOf(ProcessId process, Proc proc) {
        Optional<Path> program = proc.executable(process.pid());
        return proc.ancestors(process.pid()).stream()
                .findFirst()
                .filter(parent -> program.isPresent() && program.equals(proc.executable(parent.pid())))
                .orElse(process);
    }

    private static boolean areRanksAlready(Collection<RankMembership> family) {
        return family.stream().map(RankMembership::job).distinct().count() == 1
                && family.stream().map(RankMembership::rank).distinct().count() == family.size();
    }

    private static boolean hasNoLauncher(Launch launch) {
        return launch.size() == 1 || launch.launcher().equals(Launcher.TORCH_SCRIPT.title());
    }
}
