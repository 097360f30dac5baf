package io.gpuplace.placement;

import io.gpuplace.api.Finding;
import io.gpuplace.base.Text;
import io.gpuplace.base.settings.Setting;
import io.gpuplace.base.settings.Settings;
import io.gpuplace.job.RankContext;
import io.gpuplace.job.RankIdentity;
import io.gpuplace.machine.GpuDevice;
import io.gpuplace.placement.claim.Claim;
import io.gpuplace.placement.claim.HealthFile;
import io.gpuplace.plan.CpuPolicy;
import io.gpuplace.plan.GpuFilter;
import io.gpuplace.plan.GpuRestriction;
import io.gpuplace.plan.NicFilter;
import io.gpuplace.plan.PlanOptions;
import io.gpuplace.system.linux.ProcessId;
import io.gpuplace.system.node.LocalNode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The ranks of one launch that are to be placed together on this node.
 *
 * @param header of the claim that is to be made for them
 * @param ranks in the order of local ranks
 * @param allowBusy GPUs on which unplaced processes compute count as free
 * @param mps CUDA's Multi-Process Service is in use
 * @param inPod the kubelet granted the GPUs to this pod
 * @param ownProcesses the process that asks, then its ancestors. Slots that these hold are free for this request.
 * @param coreShareGpus GPUs that each come with an equal share of the cores; none, to split the cores among the ranks
 * @param localSize how many ranks, these included, must share the granted cores
 * @param ignored kinds of restriction that don't keep these ranks off a GPU, since they are to test it
 */
public record PlacementRequest(
        Claim.Header header,
        List<RankRequest> ranks,
        PlanOptions options,
        boolean allowBusy,
        boolean mps,
        boolean inPod,
        List<ProcessId> ownProcesses,
        List<GpuDevice> coreShareGpus,
        int localSize,
        Set<GpuRestriction.Kind> ignored) {
    public PlacementRequest {
        ranks = List.copyOf(ranks);
        ownProcesses = List.copyOf(ownProcesses);
        coreShareGpus = List.copyOf(coreShareGpus);
    }

    /**
     * A request for this rank alone.
     *
     * @throws Refusal if a setting is malformed
     */
    public static PlacementRequest of(LocalNode node, Settings settings, RankContext context) {
        RankIdentity rank = context.rank();
        List<ProcessId> processes = new ArrayList<>(context.ancestry().ancestors());
        processes.addFirst(context.ancestry().self());
        PlanOptions options = options(node, settings, context);
        if (options.gpusPerRank() != PlanOptions.ALL) {
            context.requireLocalRankToChoose(options.gpusPerRank());
        }
        return new PlacementRequest(
                Claim.Header.of(node, context),
                List.of(new RankRequest(rank.localRank(), rank.rank(), processes.getFirst(), context.grant())),
                options,
                settings.flag(Setting.ALLOW_BUSY),
                context.environment().containsKey("CUDA_MPS_PIPE_DIRECTORY")
                        || Files.exists(Path.of("/tmp/nvidia-mps/control")),
                context.scheduler().grantsToPod(),
                processes,
                List.of(),
                1,
                Set.of());
    }

    private static PlanOptions options(LocalNode node, Settings settings, RankContext context) {
        String text = settings.text(Setting.GPUS_PER_RANK).orElse("1").strip();
        int gpus = Text.natural(text).orElse(0);
        if (!text.equalsIgnoreCase("all") && (gpus < 1 || gpus > GpuDevice.LIMIT)) {
            throw settings.invalid(
                    Setting.GPUS_PER_RANK, "a number from 1 to " + GpuDevice.LIMIT + ", or all (only 'run' takes 0)");
        }
        return new PlanOptions(
                gpus == 0 ? PlanOptions.ALL : gpus,
                settings.flag(Setting.SHARE) || context.scheduler().grantsSharing(),
                settings.choice(Setting.CPU_POLICY, CpuPolicy.values()).orElse(CpuPolicy.AUTO),
                GpuFilter.of(settings),
                NicFilter.of(settings).avoiding(HealthFile.faultyNics(node)));
    }

    /** For all of the launch's ranks on this node. Without a scheduler, the node's other GPUs keep their cores for the next job. */
    public PlacementRequest forAllLocalRanks(List<RankRequest> all, List<GpuDevice> nodeGpus) {
        return new PlacementRequest(
                header,
                all,
                options,
                allowBusy,
                mps,
                inPod,
                ownProcesses,
                isScheduled() ? List.of() : nodeGpus,
                all.size(),
                ignored);
    }

    public PlacementRequest withCoreShares(List<GpuDevice> gpus, int ranksSharing) {
        return new PlacementRequest(
                header, ranks, options, allowBusy, mps, inPod, ownProcesses, gpus, ranksSharing, ignored);
    }

    public PlacementRequest withHeader(Claim.Header other) {
        return new PlacementRequest(
                other, ranks, options, allowBusy, mps, inPod, ownProcesses, coreShareGpus, localSize, ignored);
    }

    public PlacementRequest ignoring(Set<GpuRestriction.Kind> kinds) {
        return new PlacementRequest(
                header, ranks, options, allowBusy, mps, inPod, ownProcesses, coreShareGpus, localSize, kinds);
    }

    public boolean isScheduled() {
        return header.schedulerJob() != null;
    }

    /** Those of the ranks' grants, each once. */
    public List<Finding> findings() {
        Map<String, Finding> findings = new LinkedHashMap<>();
        ranks.forEach(
                rank -> rank.grant().findings().forEach(finding -> findings.putIfAbsent(finding.message(), finding)));
        return List.copyOf(findings.values());
    }
}
