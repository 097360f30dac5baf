package io.gpuplace.diagnose;

import io.gpuplace.api.internal.evidence.Evidence;
import io.gpuplace.job.JobKey;
import org.jspecify.annotations.Nullable;

/** Where the resident agent's evidence goes. No method may block. */
interface EvidenceSink {
    /** See {@link NodeEvidence}. */
    void add(JobKey job, long inspection, @Nullable Evidence evidence);

    default void ended(JobKey job) {}

    /** The coordinator has just answered a report. */
    default void retry() {}
}
