package io.gpuplace.api;

import io.gpuplace.api.internal.XidCatalog;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * An error that NVIDIA's driver reported. The three first fields identify it.
 *
 * @param gpu a UUID
 * @param at by the node's clock; kept to the millisecond
 * @param hardware whether the code blames the GPU rather than the program
 * @param meaning in a few words. Left null, it is filled in for every code that this version knows.
 */
public record XidEvent(
        String gpu,
        int code,
        Instant at,
        boolean hardware,
        @Nullable String meaning) {
    public XidEvent {
        meaning = meaning == null ? XidCatalog.meaning(code) : meaning;
    }

    /** The constructor of release 0.1.0. */
    public XidEvent(String gpu, int code, Instant at, boolean hardware) {
        this(gpu, code, at, hardware, null);
    }
}
