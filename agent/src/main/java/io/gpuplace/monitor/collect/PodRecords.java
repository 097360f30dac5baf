package io.gpuplace.monitor.collect;

import io.gpuplace.api.AllocationRef;
import io.gpuplace.job.Allocations;
import io.gpuplace.job.JobOutcome;
import io.gpuplace.job.KubernetesJob;
import io.gpuplace.job.PodRole;
import io.gpuplace.machine.CpuSet;
import io.gpuplace.machine.GpuDevice;
import io.gpuplace.placement.claim.Claim;
import io.gpuplace.placement.claim.ClaimLiveness;
import io.gpuplace.placement.claim.ClaimStore;
import io.gpuplace.placement.claim.StoredClaim;
import io.gpuplace.plan.Slot;
import io.gpuplace.system.kubernetes.Pod;
import io.gpuplace.system.linux.Proc;
import io.gpuplace.system.linux.WaitStatus;
import io.gpuplace.system.node.LocalNode;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Keeps each pod that holds GPUs as a claim: a step {@code JOB.extern} of one rank, whose launch key is the pod's uid. So
 * it outlasts the agent, and {@code ps} and {@code why} can name the pod's processes without asking the cluster.
 */
final class PodRecords {
    /** The kubelet takes a moment after a pod's last container has ended, in which the pod still has its GPUs. */
    private static final Duration CLEAN_UP = Duration.ofSeconds(10);

    private final LocalNode node;
    private final InstantSource clock;
    private final ClaimStore claims;
    private @Nullable Map<String, StoredClaim> open;

    PodRecords(LocalNode node, InstantSource clock) {
        this.node = node;
        this.clock = clock;
        claims = new ClaimStore(node.stateDirectory(), new ClaimLiveness(node.proc(), clock));
    }

    /** Those of the pods that have begun and not ended. */
    Set<String> names() {
        return Set.copyOf(open().keySet());
    }

    String uidOf(String name) {
        return Objects.requireNonNull(open().get(name)).claim().header().launch();
    }

    private Map<String, StoredClaim> open() {
        if (open == null) {
            open = new HashMap<>();
            for (var held : claims.liveness().holdings(claims.current(_ -> {}))) {
                PodRole pod = held.header().pod();
                if (pod != null && held.stored().owner() == claims.directory().uid()) {
                    open.put(pod.name(), held.stored());
                }
            }
        }
        return open;
    }

    /** No process stands for a pod, whose containers may restart, so the record is tied to pid 1 until it is released. */
    void begin(Pod pod, List<GpuDevice> gpus) {
        KubernetesJob job = KubernetesJob.of(pod.metadata());
        Proc proc = node.proc();
        Instant now = clock.instant();
        Instant admitted = pod.status().startTime();
        Claim.Header header = new Claim.Header(
                job.allocation().id() + Allocations.EXTERN,
                pod.metadata().uid(),
                AllocationRef.KUBERNETES,
                1,
                admitted == null || admitted.isAfter(now) ? now : admitted,
                node.isSimulated(),
                false,
                node.name(),
                proc.bootId(),
                proc.pidNamespace(proc.self().pid()),
                proc.identify(1).orElse(proc.self()),
                job.allocation().id(),
                pod.metadata().namespace(),
                job.allocation(),
                null,
                job.role());
        Claim.RankSlot slot = new Claim.RankSlot(0, 0, new Slot(gpus, CpuSet.EMPTY, List.of(), List.of()), null, false);
        claims.pruneOwn(claims.current(_ -> {}));
        open().put(job.role().name(), claims.write(new Claim(header, List.of(slot), List.of())));
    }

    /**
     * @param pod null if it has been deleted, which says nothing of how it fared: an MPIJob's workers always are
     * @param lastSample the last in which it counted as holding its GPUs
     */
    void end(String name, @Nullable Pod pod, Instant lastSample) {
        StoredClaim record = Objects.requireNonNull(open().remove(name));
        JobOutcome outcome = pod == null ? null : JobOutcome.ofPod(pod).orElse(null);
        WaitStatus status = outcome == null
                ? null
                : WaitStatus.of(outcome.exitStatus(), null).orElse(null);
        // A release that is dated before the last sample makes that sample's time the end, marked as an estimate.
        Instant start = record.claim().header().startedAt();
        Instant end = pod == null ? start : pod.endedAt().orElse(start);
        if (end.isAfter(start) && end.isBefore(lastSample) && end.plus(CLEAN_UP).isAfter(lastSample)) {
            end = lastSample;
        }
        claims.release(record.file(), 0, new Claim.Release(end, status, outcome == null ? null : outcome.outcome()));
    }
}
