package io.gpuplace.api;

import java.util.List;

/**
 * The whole cluster.
 *
 * @param findings the open ones, worst first, up to a limit
 * @param openFindings how many are open in all
 */
public record Health(String status, Nodes nodes, Gpus gpus, List<Finding> findings, int openFindings) {
    public Health {
        findings = Lists.copyOrEmpty(findings);
    }

    /** Counts by status. */
    public record Nodes(int total, int healthy, int degraded, int unhealthy, int silent, int simulated) {}

    /** Counts of whole GPUs. One is busy while a rank runs on it or on one of its MIG slices. */
    public record Gpus(int total, int healthy, int degraded, int unhealthy, int silent, int cordoned, int busy) {}
}
