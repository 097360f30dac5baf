package io.gpuplace.api;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * Something worth a person's attention, with the node, GPU and rank that it concerns where there is just one.
 *
 * @param code stable, for programs
 * @param severity one of the constants here, or one that a later version added
 * @param message the evidence, and what to do
 * @param gpu a UUID
 */
public record Finding(
        String code,
        String severity,
        String message,
        @Nullable String node,
        @Nullable String gpu,
        @Nullable Integer rank,
        @Nullable Instant raisedAt,
        @Nullable Instant clearedAt) {
    public static final String INFO = "info";
    public static final String WARNING = "warning";
    public static final String CRITICAL = "critical";

    public static Finding of(String code, String severity, String message) {
        return new Finding(code, severity, message, null, null, null, null, null);
    }

    public static Finding info(String code, String message) {
        return of(code, INFO, message);
    }

    public static Finding warning(String code, String message) {
        return of(code, WARNING, message);
    }

    public Finding onNode(@Nullable String name) {
        return new Finding(code, severity, message, name, gpu, rank, raisedAt, clearedAt);
    }

    public Finding onGpu(@Nullable String uuid) {
        return new Finding(code, severity, message, node, uuid, rank, raisedAt, clearedAt);
    }

    public Finding onRank(@Nullable Integer number) {
        return new Finding(code, severity, message, node, gpu, number, raisedAt, clearedAt);
    }

    public Finding during(@Nullable Instant raised, @Nullable Instant cleared) {
        return new Finding(code, severity, message, node, gpu, rank, raised, cleared);
    }
}
