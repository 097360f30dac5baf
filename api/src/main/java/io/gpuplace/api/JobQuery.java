package io.gpuplace.api;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * Which jobs or allocations to list; a null field filters nothing.
 *
 * @param id a job's id, a scheduler's id without its step, or the id that {@code squeue} shows
 * @param since leaves out those that had ended by then. A coordinator of release 0.1.0 ignores it.
 */
public record JobQuery(
        @Nullable String state,
        @Nullable String node,
        @Nullable String user,
        @Nullable String id,
        @Nullable Instant since) {
    public static final JobQuery ALL = new JobQuery(null, null, null, null);

    /** The constructor of release 0.1.0. */
    public JobQuery(@Nullable String state, @Nullable String node, @Nullable String user, @Nullable String id) {
        this(state, node, user, id, null);
    }
}
