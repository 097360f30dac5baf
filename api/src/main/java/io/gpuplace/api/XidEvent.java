package io.gpuplace.api;

import java.time.Instant;

/**
 * An error that NVIDIA's driver reported. The three first fields identify it.
 *
 * @param gpu a UUID
 * @param at by the node's clock; kept to the millisecond
 * @param hardware whether the code blames the GPU rather than the program
 */
public record XidEvent(String gpu, int code, Instant at, boolean hardware) {}
