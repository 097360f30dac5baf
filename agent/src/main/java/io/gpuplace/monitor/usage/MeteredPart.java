package io.gpuplace.monitor.usage;

import io.gpuplace.machine.GpuDevice;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What the meters need to know of one node's part of a launch, at one sample.
 *
 * @param allocation equal for the parts of one allocation; null for a launch without a scheduler, which is its own
 * @param isAllocation whether it is the record of the allocation itself, whose ranks are no processes
 * @param end null while it runs
 * @param ranks those that have started
 */
public record MeteredPart(
        PartMeter meter,
        @Nullable List<String> allocation,
        boolean isAllocation,
        Instant start,
        @Nullable Instant end,
        List<Rank> ranks) {

    /**
     * @param pid null if it has ended, or its process can't be seen
     * @param granted what its plan or the scheduler gave it
     * @param pids its processes that have a GPU open
     */
    public record Rank(
            int rank,
            Instant start,
            @Nullable Instant end,
            @Nullable Integer pid,
            List<GpuDevice> granted,
            boolean planned,
            Set<Integer> pids) {}

    /** Stands for its allocation. */
    Object holder() {
        return allocation == null ? meter : allocation;
    }
}
