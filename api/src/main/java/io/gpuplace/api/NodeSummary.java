package io.gpuplace.api;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A node at a glance.
 *
 * @param findings how many are open
 */
public record NodeSummary(
        String name, String status, Instant lastReportAt, boolean simulated, int findings, List<Tile> gpus) {
    public NodeSummary {
        gpus = Lists.copyOrEmpty(gpus);
    }

    /**
     * A GPU or a MIG slice at a glance.
     *
     * @param ranks how many run on it
     */
    public record Tile(
            String uuid,
            @Nullable Integer index,
            @Nullable String model,
            @Nullable String parent,
            String health,
            boolean cordoned,
            @Nullable Memory memory,
            @Nullable Integer utilizationPercent,
            int ranks) {}
}
