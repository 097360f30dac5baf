package io.gpuplace.coordinator.fault;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * One fault of a GPU, or of a node as a whole.
 *
 * @param node null if that is unknown
 * @param until null while it lasts
 */
record Fault(
        @Nullable String gpu,
        @Nullable String node,
        String code,
        @Nullable String meaning,
        Instant from,
        @Nullable Instant until) {}
