package io.gpuplace.job;

import io.gpuplace.api.Outcome;
import io.gpuplace.api.Placement;
import io.gpuplace.system.kubernetes.Pod;
import io.gpuplace.system.linux.ProcessExit;
import io.gpuplace.system.linux.WaitStatus;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * How a job ended.
 *
 * @param outcome one of the constants of {@link Outcome}
 */
public record JobOutcome(
        String outcome,
        @Nullable Integer exitStatus,
        @Nullable Integer signal) {
    public static final JobOutcome COMPLETED = new JobOutcome(Outcome.COMPLETED, 0, null);

    /** Slurm's own exit codes, which are no process's: for a failure on its side, and for the OOM killer. */
    private static final int SLURM_FAILURE = 1;

    private static final int SLURM_OUT_OF_MEMORY = 253;

    public static JobOutcome of(String outcome) {
        return new JobOutcome(outcome, null, null);
    }

    /** From the end of an allocation's record: a pod's has its outcome, and Slurm's only a status. */
    public static Optional<JobOutcome> ofRelease(@Nullable String outcome, @Nullable WaitStatus status) {
        return outcome == null
                ? ofSlurmExitCode(status)
                : Optional.of(
                        new JobOutcome(Allocations.name(outcome), status == null ? null : status.exitStatus(), null));
    }

    /** From the epilog's SLURM_JOB_EXIT_CODE. That is 0 also for a job that was cancelled, timed out or requeued. */
    public static Optional<JobOutcome> ofSlurmExitCode(@Nullable WaitStatus status) {
        if (status == null || status.isSuccess() || status.code() == SLURM_FAILURE) {
            return Optional.empty();
        }
        return Optional.of(
                status.code() == SLURM_OUT_OF_MEMORY
                        ? of(Outcome.OUT_OF_MEMORY)
                        : new JobOutcome(Outcome.FAILED, status.exitStatus(), status.signal()));
    }

    /** Empty while it runs, and where it is being deleted for no reason that it states. */
    public static Optional<JobOutcome> ofPod(Pod pod) {
        Pod.Status status = pod.status();
        if ("DeadlineExceeded".equals(status.reason())) {
            return Optional.of(of(Outcome.TIMEOUT));
        }
        if ("Evicted".equals(status.reason())
                || status.conditions().contains(new Pod.Condition("DisruptionTarget", "True"))) {
            return Optional.of(of(Outcome.CANCELLED));
        }
        if (!pod.hasEnded() || pod.metadata().deletionTimestamp() != null) {
            return Optional.empty();
        }
        if ("Succeeded".equals(status.phase())) {
            return Optional.of(COMPLETED);
        }
        return pod.terminations().stream()
                .filter(end -> end.exitCode() != 0)
                .findFirst()
                .map(end -> "OOMKilled".equals(end.reason())
                        ? of(Outcome.OUT_OF_MEMORY)
                        : new JobOutcome(Outcome.FAILED, end.exitCode() & 0xff, null))
                .or(() -> Optional.of(of(Outcome.FAILED)));
    }

    /**
     * What the ends of one node's ranks show of their whole launch: one failure is enough, but success takes them all.
     *
     * @param ends the earliest first
     * @param hasOwnCgroup whether an OOM kill in a rank's cgroup can only have been this job's
     */
    public static Optional<JobOutcome> ofRanks(List<ProcessExit> ends, int size, boolean hasOwnCgroup) {
        JobOutcome firstFailure = null;
        int successes = 0;
        for (ProcessExit end : ends) {
            WaitStatus status = end.status();
            if (end.afterOomKill() && (status == null ? hasOwnCgroup : status.wasKilled())) {
                return Optional.of(of(Outcome.OUT_OF_MEMORY));
            }
            if (status != null && status.isSuccess()) {
                successes++;
            } else if (status != null && firstFailure == null) {
                firstFailure = new JobOutcome(Outcome.FAILED, status.exitStatus(), status.signal());
            }
        }
        return size > 0 && successes == size ? Optional.of(COMPLETED) : Optional.ofNullable(firstFailure);
    }

    public Placement addTo(Placement part) {
        return part.toBuilder()
                .outcome(outcome)
                .exitStatus(exitStatus)
                .signal(signal)
                .build();
    }
}
