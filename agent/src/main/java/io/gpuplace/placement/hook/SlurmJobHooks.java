package io.gpuplace.placement.hook;

import io.gpuplace.api.Finding;
import io.gpuplace.api.Placement;
import io.gpuplace.base.Refusal;
import io.gpuplace.base.Text;
import io.gpuplace.base.settings.Settings;
import io.gpuplace.job.Allocations;
import io.gpuplace.job.HostList;
import io.gpuplace.job.JobOutcome;
import io.gpuplace.job.Launcher;
import io.gpuplace.job.RankContext;
import io.gpuplace.job.RankIdentity;
import io.gpuplace.job.Scontrol;
import io.gpuplace.job.SlurmGpuNumbers;
import io.gpuplace.job.SlurmJob;
import io.gpuplace.job.VisibleGpus;
import io.gpuplace.machine.CpuSet;
import io.gpuplace.machine.GpuDevice;
import io.gpuplace.placement.PlacementPublisher;
import io.gpuplace.placement.claim.Claim;
import io.gpuplace.placement.claim.ClaimAllocator;
import io.gpuplace.placement.claim.ClaimStore;
import io.gpuplace.placement.claim.HealthFile;
import io.gpuplace.placement.claim.Holding;
import io.gpuplace.placement.claim.StoredClaim;
import io.gpuplace.plan.GpuRestriction;
import io.gpuplace.plan.Slot;
import io.gpuplace.system.linux.Users;
import io.gpuplace.system.linux.WaitStatus;
import io.gpuplace.system.node.LocalNode;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Function;

/**
 * The prolog and the epilog, which root runs once for a job on each of its nodes. They record the allocation as the step
 * {@code JOB.extern}, which is Slurm's own name for it, with one rank for each node.
 */
public final class SlurmJobHooks {
    private static final int MAX_STEPS_PUBLISHED = 100;
    private static final List<String> GPU_LISTS =
            List.of("SLURM_JOB_GPUS", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL");

    private final Settings settings;
    private final Map<String, String> environment;
    private final String job;
    private final PlacementPublisher publisher;

    public SlurmJobHooks(Settings settings, String job, PlacementPublisher publisher) {
        this.settings = settings;
        this.job = job;
        this.publisher = publisher;
        environment = settings.environment();
    }

    /**
     * Records the job's start. Returns what is wrong with the node's GPUs that the job has, or that are missing.
     *
     * @param look is asked for the faults of the job's GPUs if none has been noted
     */
    public List<String> start(LocalNode node, Function<List<GpuDevice>, List<String>> look) {
        RankContext context = RankContext.of(node, settings, node.proc().self(), RankIdentity.ALONE);
        List<String> listed = HostList.expand(
                environment.getOrDefault("SLURM_JOB_NODELIST", environment.getOrDefault("SLURM_NODELIST", "")));
        Optional<SlurmJob> whole = askIfPartial(listed);
        String name = environment.getOrDefault("SLURMD_NODENAME", "");
        List<GpuDevice> gpus =
                gpus(node, context, whole.map(known -> known.gpusOn(name)).orElse(List.of()));
        List<String> faults = new ArrayList<>(
                node.driver().failures().stream().map(Finding::message).toList());
        for (GpuRestriction restriction :
                HealthFile.read(node.stateDirectory(), node.proc().bootId())) {
            gpus.stream()
                    .filter(gpu -> gpu.uuid().equals(restriction.gpu())
                            && (restriction.kind() == GpuRestriction.Kind.UNHEALTHY
                                    || restriction.kind() == GpuRestriction.Kind.FAILED))
                    .forEach(gpu -> faults.add(gpu.label() + " " + restriction.reason() + "."));
        }

        List<String> nodes = whole.map(SlurmJob::nodes).orElse(listed);
        int position = nodes.indexOf(name);
        if (position >= 0 && !gpus.isEmpty()) {
            String user = environment.getOrDefault("SLURM_JOB_USER", "u" + environment.get("SLURM_JOB_UID"));
            Claim claim = new Claim(
                    header(node, context, nodes.size(), user),
                    List.of(new Claim.RankSlot(
                            0, position, new Slot(gpus, CpuSet.EMPTY, List.of(), List.of()), null, false)),
                    List.of());
            var _ = ClaimAllocator.record(new ClaimStore(node.stateDirectory()), claim);
            publisher.send(claim.toPlacement(user, Placement.RUNNING));
        }
        return faults.isEmpty() ? look.apply(gpus) : faults;
    }

    /**
     * Without PrologFlags=Alloc, a node's prolog runs for the job's first step there, and is told only that step's nodes.
     * Slurm 22.05 then counts this node's place in that list, and so names the GPUs that the job has on another.
     */
    private Optional<SlurmJob> askIfPartial(List<String> listed) {
        if (listed.size()
                >= Text.natural(environment.get("SLURM_JOB_NUM_NODES")).orElse(0)) {
            return Optional.empty();
        }
        try {
            return Scontrol.job(job, environment);
        } catch (Refusal _) {
            // The coordinator then keeps this node's part as a record of its own, which is better than none.
            return Optional.empty();
        }
    }

    /** @param numbers the controller's for the job's GPUs here, which beat the variables; none if it was not asked */
    private List<GpuDevice> gpus(LocalNode node, RankContext context, List<String> numbers) {
        if (context.grant().byUuid()) {
            return context.grant().gpus();
        }
        Map<String, String> variables = new HashMap<>(environment);
        List<GpuDevice> visible = context.grant().gpus();
        if (!numbers.isEmpty()) {
            GPU_LISTS.forEach(variable -> variables.replace(variable, String.join(",", numbers)));
            visible = VisibleGpus.of(variables, node.gpus(), node::cudaOrder).gpus();
        }
        return SlurmGpuNumbers.ofJob(variables, node.gpus(), node.driver()::minorNumber)
                .orElse(visible);
    }

    /** The ended job's GPUs, without those that a process computes on or another job holds, as one with a shard of it does. */
    public List<GpuDevice> unusedGpus(LocalNode node) {
        List<GpuDevice> gpus = new ArrayList<>(
                gpus(node, RankContext.of(node, settings, node.proc().self(), RankIdentity.ALONE), List.of()));
        gpus.removeIf(gpu -> !node.driver().processes(gpu).isEmpty());
        ClaimStore claims = new ClaimStore(node.stateDirectory());
        for (Holding held : claims.liveness().holdings(claims.current(_ -> {}))) {
            if (!job.equals(held.header().schedulerJob())) {
                gpus.removeAll(held.claimed().slot().gpus());
            }
        }
        return gpus;
    }

    /** No process stands for an allocation, so the record is tied to pid 1 until the epilog releases it. */
    private Claim.Header header(LocalNode node, RankContext context, int size, String user) {
        Claim.Header own = Claim.Header.of(node, context);
        String launch = Allocations.externLaunch(
                job, Text.natural(environment.get("SLURM_JOB_RESTART_COUNT")).orElse(0), user);
        return new Claim.Header(
                job + Allocations.EXTERN,
                launch,
                Launcher.SLURM.title(),
                size,
                own.startedAt(),
                own.simulated(),
                false,
                own.node(),
                own.bootId(),
                own.pidNamespace(),
                node.proc().identify(1).orElse(own.launcherProcess()),
                job,
                user,
                own.allocation(),
                null,
                null);
    }

    /** Records the end of the job, by which its steps on this node have ended too. */
    public void end(ClaimStore claims) {
        long uid = Users.parseId(environment.getOrDefault("SLURM_JOB_UID", "")).orElse(-1);
        List<StoredClaim> stored = new ArrayList<>(claims.ended().read(_ -> {}));
        stored.addAll(claims.confirmed(_ -> {}));
        // Any user can write any job's id into a claim.
        stored.removeIf(claim -> !job.equals(claim.claim().header().schedulerJob())
                || (claim.owner() != uid && claim.owner() != claims.directory().uid()));
        OptionalInt code = Text.natural(environment.get("SLURM_JOB_EXIT_CODE"));
        Claim.Release release = Claim.Release.now(code.isEmpty() ? null : new WaitStatus(code.getAsInt()));
        List<Placement> ends = new ArrayList<>();
        Instant jobStart = Instant.MIN;
        for (StoredClaim claim : stored) {
            boolean isAllocation = claim.claim().header().onBehalfOf() != null
                    && claim.owner() == claims.directory().uid();
            if (isAllocation && claim.claim().slots().stream().noneMatch(Claim.RankSlot::released)) {
                claims.release(claim.file(), 0, release);
                Placement ended = claim.claim().toPlacement(claim.ownerName(), Placement.FINISHED).toBuilder()
                        .endedAt(release.at())
                        .endEstimated(false)
                        .build();
                ends.add(JobOutcome.ofSlurmExitCode(release.jobStatus())
                        .map(outcome -> outcome.addTo(ended))
                        .orElse(ended));
                jobStart = claim.claim().header().startedAt();
            }
        }
        for (StoredClaim claim : stored.reversed()) {
            Claim.Header header = claim.claim().header();
            // Older claims are of the run before a requeue, or of an earlier job with this id.
            if (header.onBehalfOf() == null && !header.startedAt().isBefore(jobStart)) {
                // Only a resident agent sees a step's end. All that is known here is that it lived at its start.
                ends.add(claim.claim().toPlacement(claim.ownerName(), Placement.FINISHED).toBuilder()
                        .endedAt(header.startedAt())
                        .endEstimated(true)
                        .build());
            }
        }
        for (Placement part : ends.subList(0, Math.min(ends.size(), MAX_STEPS_PUBLISHED))) {
            if (publisher.canSend()) {
                publisher.send(part);
            }
        }
    }
}
