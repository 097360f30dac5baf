package io.gpuplace.monitor.rules;

import io.gpuplace.api.Finding;
import io.gpuplace.job.JobKey;
import io.gpuplace.machine.CpuSet;
import io.gpuplace.machine.GpuDevice;
import io.gpuplace.machine.Machine;
import io.gpuplace.plan.GpuRestriction;
import io.gpuplace.system.gpu.GpuSample;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Whether the ranks of one sample are where they should be. */
public final class PlacementRules {
    private final Machine host;
    /** The GPUs that are fit for use and have no process. */
    private final List<GpuDevice> free = new ArrayList<>();

    private final Map<GpuDevice, List<RankFacts>> users = new LinkedHashMap<>();
    private final Map<GpuDevice, List<RankFacts>> primaryUsers = new HashMap<>();
    private final Map<JobKey, List<PendingFinding>> found = new HashMap<>();

    private PlacementRules(Machine host) {
        this.host = host;
    }

    /** The findings of each job that has any. */
    public static Map<JobKey, List<PendingFinding>> of(
            List<RankFacts> ranks, List<GpuSample> devices, List<GpuRestriction> restrictions, Machine host) {
        PlacementRules rules = new PlacementRules(host);
        rules.findFreeGpus(devices, restrictions);
        rules.findPrimaryGpus(ranks);
        ranks.forEach(rules::evaluate);
        rules.users.forEach(rules::checkSharing);
        return rules.found;
    }

    private void findFreeGpus(List<GpuSample> devices, List<GpuRestriction> restrictions) {
        Set<String> unusable = new HashSet<>();
        restrictions.forEach(restriction -> unusable.add(restriction.gpu().text()));
        // A card in MIG mode can only be used through its slices.
        devices.forEach(device -> Optional.ofNullable(device.reading().parent()).ifPresent(unusable::add));
        for (GpuSample device : devices) {
            if (device.processes().isEmpty()
                    && !unusable.contains(device.reading().uuid())) {
                free.add(device.gpu());
            }
        }
    }

    /** A rank's planned GPUs. Without a plan, the one where it holds most memory, or among equals the least shared. */
    private void findPrimaryGpus(List<RankFacts> ranks) {
        Map<GpuDevice, Integer> contextCounts = new HashMap<>();
        ranks.forEach(rank -> rank.contexts().keySet().forEach(gpu -> contextCounts.merge(gpu, 1, Integer::sum)));
        Comparator<Map.Entry<GpuDevice, Long>> weight = Map.Entry.<GpuDevice, Long>comparingByValue()
                .thenComparingInt(context -> -contextCounts.getOrDefault(context.getKey(), 0));
        for (RankFacts rank : ranks) {
            List<GpuDevice> primaryGpus = rank.plannedGpus().isEmpty()
                    ? rank.contexts().entrySet().stream().max(weight).map(Map.Entry::getKey).stream()
                            .toList()
                    : rank.plannedGpus();
            primaryGpus.forEach(gpu ->
                    primaryUsers.computeIfAbsent(gpu, _ -> new ArrayList<>()).add(rank));
        }
    }

    private void evaluate(RankFacts rank) {
        boolean planned = !rank.plannedGpus().isEmpty();
        boolean onPlan =
                !Collections.disjoint(rank.plannedGpus(), rank.contexts().keySet());
        List<GpuDevice> used = new ArrayList<>();
        for (GpuDevice gpu : rank.contexts().keySet()) {
            List<RankFacts> owners = primaryUsers.getOrDefault(gpu, List.of());
            if (!owners.contains(rank) && (planned ? onPlan : !owners.isEmpty())) {
                reportStrayContext(rank, gpu, owners);
            } else {
                used.add(gpu);
                users.computeIfAbsent(gpu, _ -> new ArrayList<>()).add(rank);
            }
        }
        checkPlan(rank, planned && !onPlan ? used : List.of());
        checkCpuDistance(rank, used);
    }

    private void reportStrayContext(RankFacts rank, GpuDevice gpu, List<RankFacts> owners) {
        String whose = owners.isEmpty() ? "which its plan did not give it" : "the GPU of " + names(owners, rank.job());
        raise(
                rank,
                Finding.warning(
                                "stray-context",
                                "Rank " + rank.rank() + " also holds a context on " + gpu.label() + ", " + whose
                                        + ". Select the device before the first CUDA call, or start it with"
                                        + " gpuplace run --visible own.")
                        .onGpu(gpu.uuid().text()));
    }

    private void checkPlan(RankFacts rank, List<GpuDevice> wrongGpus) {
        List<String> evidence = new ArrayList<>();
        if (!wrongGpus.isEmpty()) {
            evidence.add(
                    "was given " + FindingText.gpus(rank.plannedGpus()) + " but uses " + FindingText.gpus(wrongGpus));
        }
        if (!rank.plannedCpus().isEmpty() && !rank.plannedCpus().containsAll(rank.cpus())) {
            evidence.add("was given CPUs " + rank.plannedCpus() + " but may run on " + rank.cpus());
        }
        if (!evidence.isEmpty()) {
            raise(
                    rank,
                    Finding.warning(
                            "rank-misplaced",
                            "Rank " + rank.rank() + " " + String.join(", and ", evidence)
                                    + ". Look for a script or library that sets the visible GPUs or the binding again."));
        }
    }

    private void checkCpuDistance(RankFacts rank, List<GpuDevice> used) {
        CpuSet near =
                used.stream().map(gpu -> host.locationOf(gpu.pci()).numa()).reduce(CpuSet.EMPTY, CpuSet::union);
        boolean topologyKnown = !host.processors().cores().isEmpty();
        if (topologyKnown && !near.isEmpty() && !rank.cpus().isEmpty() && !near.intersects(rank.cpus())) {
            raise(
                    rank,
                    Finding.warning(
                                    "cores-far",
                                    "Rank " + rank.rank() + " runs on CPUs " + rank.cpus() + ", but those near "
                                            + FindingText.gpus(used) + " are " + near
                                            + ". Start it with gpuplace run, or ask the scheduler for those cores.")
                            .onGpu(used.getFirst().uuid().text()));
        }
    }

    /** A warning only if another GPU is free. */
    private void checkSharing(GpuDevice gpu, List<RankFacts> sharers) {
        if (sharers.size() < 2) {
            return;
        }

        for (JobKey job : sharers.stream().map(RankFacts::job).distinct().toList()) {
            String evidence = "is shared by " + names(sharers, job);
            Finding finding = free.isEmpty()
                    ? gpu.finding(
                            "gpu-shared",
                            Finding.INFO,
                            evidence + ". No other is free: start fewer ranks if that is not meant.")
                    : gpu.finding(
                            "gpu-shared",
                            Finding.WARNING,
                            evidence + ", while nothing runs on " + FindingText.gpus(free)
                                    + ". Start the program with gpuplace run.");
            add(job, PendingFinding.immediate(finding));
        }
    }

    private static String names(List<RankFacts> ranks, JobKey reader) {
        return FindingText.list(ranks.stream().map(rank -> rank.nameFor(reader)).toList());
    }

    private void raise(RankFacts rank, Finding finding) {
        add(rank.job(), PendingFinding.immediate(finding.onRank(rank.rank())));
    }

    private void add(JobKey job, PendingFinding candidate) {
        found.computeIfAbsent(job, _ -> new ArrayList<>()).add(candidate);
    }
}
