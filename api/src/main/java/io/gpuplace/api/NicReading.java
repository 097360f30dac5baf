package io.gpuplace.api;

import org.jspecify.annotations.Nullable;

/**
 * One port of a node's compute fabric. A counter that the card does not give is null.
 *
 * @param name the RDMA device, such as {@code mlx5_0}
 * @param port from 1
 * @param gigabitsPerSecond its rate while it is up
 * @param linkDowns how often the link has gone down, by the card's own count
 * @param errors symbol errors, link integrity errors and buffer overruns together
 */
public record NicReading(
        String name,
        int port,
        boolean up,
        @Nullable Double gigabitsPerSecond,
        @Nullable Long linkDowns,
        @Nullable Long errors) {}
