package io.gpuplace.coordinator.security;

import java.nio.file.Path;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * How users log in.
 *
 * @param socket munged's; null for MUNGE's own default
 * @param tokenLifetime how long a login lasts
 */
public record MungeSettings(@Nullable Path socket, Duration tokenLifetime) {}
