package io.gpuplace.monitor.collect;

import io.gpuplace.api.AllocationRef;
import io.gpuplace.api.Placement;
import io.gpuplace.job.Allocations;
import io.gpuplace.job.JobKey;
import io.gpuplace.placement.claim.Claim;
import io.gpuplace.system.linux.ProcessId;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What a claim or a process says of the launch that it belongs to.
 *
 * @param size of the whole job; 0 where the launcher doesn't say
 * @param process the launcher's on this node; null for the record of an allocation, which has none
 * @param withinStep the Slurm step that only carries this launch
 * @param keyIsPartial it was made without the launcher's variables, so the launch's other ranks may have another
 */
record Launch(
        JobKey key,
        String launcher,
        int size,
        @Nullable ProcessId process,
        @Nullable AllocationRef allocation,
        @Nullable String withinStep,
        boolean keyIsPartial) {

    static Launch of(JobKey key, Claim.Header header) {
        return new Launch(
                key,
                header.launcher(),
                header.size(),
                header.onBehalfOf() == null ? header.launcherProcess() : null,
                header.allocation(),
                header.withinStep(),
                false);
    }

    /** As an earlier run of the agent reported it. */
    static Launch of(Placement part) {
        return new Launch(
                JobKey.of(part),
                Objects.requireNonNullElse(part.launcher(), ""),
                Boolean.TRUE.equals(part.sizeUnknown()) ? 0 : part.size(),
                null,
                part.allocation(),
                null,
                false);
    }

    /** Whether nothing in the two rules out that they are one launch. */
    boolean agreesWith(Launch other) {
        boolean sameKey = key.equals(other.key) || ((keyIsPartial || other.keyIsPartial) && hasLauncherOf(other));
        return sameKey
                && agree(size == 0 ? null : size, other.size == 0 ? null : other.size)
                && (allocation == null
                        || other.allocation == null
                        || agree(allocation.instance(), other.allocation.instance()));
    }

    boolean hasLauncherOf(Launch other) {
        return process != null && process.equals(other.process);
    }

    private static boolean agree(@Nullable Object one, @Nullable Object other) {
        return one == null || other == null || one.equals(other);
    }

    /** With what the other adds. The key stays, since it may have been reported. */
    Launch filledFrom(Launch other) {
        return new Launch(
                key,
                launcher,
                size == 0 ? other.size : size,
                process == null ? other.process : process,
                allocation == null ? other.allocation : allocation,
                withinStep == null ? other.withinStep : withinStep,
                keyIsPartial);
    }

    Launch in(AllocationRef described) {
        return new Launch(key, launcher, size, process, described, withinStep, keyIsPartial);
    }

    /** Whether it is the record of the allocation itself, or of one of its pods. */
    boolean isAllocation() {
        return allocation != null && key.id().equals(allocation.id() + Allocations.EXTERN);
    }
}
