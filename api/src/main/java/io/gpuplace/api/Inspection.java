package io.gpuplace.api;

import org.jspecify.annotations.Nullable;

/**
 * One look at a running job by the agents on its nodes.
 *
 * @param nodes how many were asked
 * @param diagnosis null until all have answered, or their time is up
 */
public record Inspection(
        long id, int nodes, int answered, @Nullable Diagnosis diagnosis) {}
