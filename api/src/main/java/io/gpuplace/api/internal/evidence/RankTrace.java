package io.gpuplace.api.internal.evidence;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What one rank's Flight Recorder dump says.
 *
 * @param pending the operations that it has enqueued and not completed, oldest first
 * @param progress by the name of the process group
 * @param lastEnqueuedMillis when it last enqueued anything, since 1970 by its node's clock
 */
public record RankTrace(
        int rank,
        List<Operation> pending,
        Map<String, Progress> progress,
        @Nullable Long lastEnqueuedMillis) {
    public RankTrace {
        pending = List.copyOf(pending);
        progress = Map.copyOf(progress);
    }

    /**
     * A collective, a send or a receive.
     *
     * @param sequence a collective's number, which is the same on all ranks of the group
     * @param peer the job rank at the other end; null for a collective
     * @param elements of its input
     * @param started whether its kernel was seen to start, which is recorded only under TORCH_NCCL_ENABLE_TIMING
     */
    public record Operation(
            String group,
            long sequence,
            String name,
            @Nullable Integer peer,
            long elements,
            boolean started) {}

    /**
     * The numbers of the last collectives that a rank enqueued and completed in a group.
     *
     * @param mayCountSends whether they are from PyTorch's counters, which count sends and receives if one came last
     */
    public record Progress(long enqueued, long completed, boolean mayCountSends) {}
}
