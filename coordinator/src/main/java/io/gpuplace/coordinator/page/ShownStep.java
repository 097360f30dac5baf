package io.gpuplace.coordinator.page;

import io.gpuplace.api.Allocation;
import io.gpuplace.api.JobSummary;
import io.gpuplace.api.internal.Allocations;
import io.gpuplace.coordinator.job.AllocationService;
import io.gpuplace.coordinator.job.JobCache;
import io.gpuplace.coordinator.job.StoredJob;
import io.gpuplace.coordinator.security.Viewer;
import org.jspecify.annotations.Nullable;

/**
 * What a job's address on the page stands for.
 *
 * @param allocation the scheduler's job that it is a step of, without its GPUs
 */
record ShownStep(StoredJob step, @Nullable Allocation allocation) {
    /** An attempt is a step's, and a serial an allocation's. With neither, an allocation's id comes before a step's. */
    static ShownStep find(
            Viewer viewer,
            JobCache jobs,
            AllocationService allocations,
            String id,
            @Nullable Integer attempt,
            @Nullable Long serial) {
        Allocation named = attempt == null ? allocations.findOutline(viewer, id, serial) : null;
        JobSummary chosen = named == null ? null : Allocations.stepToShow(named, null);
        StoredJob step =
                chosen == null ? jobs.job(viewer, id, attempt) : jobs.job(viewer, chosen.id(), chosen.attempt());
        Allocation allocation = chosen == null ? allocations.outlineOf(viewer, step) : named;
        return new ShownStep(step, allocation == null || allocation.summary().scheduler() == null ? null : allocation);
    }
}
