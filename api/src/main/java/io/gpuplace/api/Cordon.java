package io.gpuplace.api;

import com.fasterxml.jackson.annotation.JsonInclude;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Keeps new ranks off a GPU.
 *
 * @param by the name in the token that set it last
 * @param at when the GPU was first cordoned
 * @param earlier the cordons that it had already when this reason was given, oldest first. An uncordon lifts them all.
 */
public record Cordon(
        String uuid,
        @Nullable String reason,
        @Nullable String by,
        Instant at,
        @JsonInclude(JsonInclude.Include.NON_EMPTY) List<Cordon> earlier) {
    public Cordon {
        earlier = Lists.copyOrEmpty(earlier);
    }

    /** The constructor of release 0.1.0. */
    public Cordon(String uuid, @Nullable String reason, @Nullable String by, Instant at) {
        this(uuid, reason, by, at, List.of());
    }
}
