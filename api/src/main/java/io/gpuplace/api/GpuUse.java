package io.gpuplace.api;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A rank that was planned or seen on a GPU.
 *
 * @param state that of the job's part on this node
 */
public record GpuUse(
        String jobId,
        int attempt,
        @Nullable String user,
        int rank,
        String node,
        String state,
        Instant startedAt,
        @Nullable Instant endedAt,
        @Nullable Memory memory,
        boolean simulated) {}
