package io.gpuplace.api;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * Keeps new ranks off a GPU.
 *
 * @param by the name in the token that set it
 */
public record Cordon(
        String uuid, @Nullable String reason, @Nullable String by, Instant at) {}
