package io.gpuplace.api.internal.evidence;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What an agent saw of its node's part of a job.
 *
 * @param inspection the one that it answers, or {@link #UNASKED}
 * @param evidence null if the part had stood still, and moves again
 */
public record NodeEvidence(
        String job,
        String launch,
        String user,
        long inspection,
        @Nullable Evidence evidence) {
    /** The part has stood still for {@code --stall-after}. */
    public static final long UNASKED = 0;

    public static final int MAX_BYTES = 1 << 20;

    public NodeEvidence {
        Objects.requireNonNull(job, "job");
        Objects.requireNonNull(launch, "launch");
        Objects.requireNonNull(user, "user");
    }
}
