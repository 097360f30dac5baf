package io.gpuplace.monitor.collect;

import io.gpuplace.job.JobKey;
import io.gpuplace.plan.Slot;
import io.gpuplace.system.linux.ProcessId;
import org.jspecify.annotations.Nullable;

/**
 * The rank that a process counts toward.
 *
 * @param rankProcess the rank's own process, of which this one may be a child
 * @param plan where its variables tell that, and no claim does
 */
record RankMembership(
        Launch launch,
        int rank,
        int localRank,
        ProcessId rankProcess,
        @Nullable Slot plan) {
    RankMembership(Launch launch, int rank, int localRank, ProcessId rankProcess) {
        this(launch, rank, localRank, rankProcess, null);
    }

    JobKey job() {
        return launch.key();
    }
}
