package io.gpuplace.api;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * One attempt of a job, without its ranks.
 *
 * @param nodes how many nodes have a part so far
 */
public record JobSummary(
        String id,
        int attempt,
        @Nullable String launch,
        @Nullable String launcher,
        @Nullable String user,
        String state,
        Instant startedAt,
        @Nullable Instant endedAt,
        int size,
        int nodes,
        boolean simulated) {}
