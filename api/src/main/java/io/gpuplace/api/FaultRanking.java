package io.gpuplace.api;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The hardware's faults in a span of time, repeat offenders first. A fault is a warning or a critical finding from when it
 * is raised until it clears, or an Xid that blames the GPU. Repeats of one Xid within a minute are one fault.
 *
 * @param by {@code gpu}, {@code node} or {@code code}
 * @param total how many GPUs, nodes or codes had any; {@code items} has the first of them
 * @param truncated whether there were too many faults to count, so that the oldest are left out
 * @param privateJobs true if other users' jobs are left out, whether or not any were hit
 */
public record FaultRanking(
        String by,
        Instant since,
        List<Item> items,
        int total,
        boolean truncated,
        @Nullable Boolean privateJobs) {
    public FaultRanking {
        items = Lists.copyOrEmpty(items);
    }

    /**
     * One GPU, node or code.
     *
     * @param node of a GPU, where it had its last fault
     * @param status of the GPU or the node now; null if no agent reports it any more, and for a code
     * @param nodes on how many the faults were
     * @param causes the most frequent first
     * @param jobs those that ran on the hardware during its faults, newest first
     * @param moreJobs whether there may be others
     */
    public record Item(
            @Nullable GpuRef gpu,
            @Nullable String node,
            @Nullable String code,
            @Nullable String status,
            int faults,
            int nodes,
            Instant lastAt,
            List<Cause> causes,
            List<Job> jobs,
            boolean moreJobs) {
        public Item {
            causes = Lists.copyOrEmpty(causes);
            jobs = Lists.copyOrEmpty(jobs);
        }
    }

    /**
     * One kind of fault.
     *
     * @param code a finding's, or one such as {@code xid-79}
     * @param meaning an Xid's, in a few words
     */
    public record Cause(String code, @Nullable String meaning, int faults) {}

    /** A job that a fault hit. */
    public record Job(String id, int attempt, @Nullable String user) {}
}
