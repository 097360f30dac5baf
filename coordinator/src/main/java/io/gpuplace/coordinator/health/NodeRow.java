package io.gpuplace.coordinator.health;

import io.gpuplace.api.Finding;
import io.gpuplace.api.NodeSummary;
import io.gpuplace.coordinator.node.Assessment;
import io.gpuplace.coordinator.node.GpuMetric;
import io.gpuplace.coordinator.node.Layout;
import io.gpuplace.coordinator.node.NodeState;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A node's line on the page.
 *
 * @param worst its worst open finding
 * @param jobs the ids of some that run on it
 * @param moreGpus how many tiles were left out
 */
public record NodeRow(NodeSummary node, @Nullable Finding worst, List<String> jobs, int moreGpus) {
    private static final int MOST_TILES = 64;
    private static final int MOST_JOBS = 8;

    static NodeRow of(Assessment assessment) {
        NodeState node = assessment.node();
        List<Layout.GpuSlot> gpus = node.layout().gpus();
        List<NodeSummary.Tile> tiles = new ArrayList<>();
        for (int i = 0; i < Math.min(gpus.size(), MOST_TILES); i++) {
            tiles.add(tile(assessment, gpus.get(i), i));
        }
        List<Finding> findings = assessment.findings();
        return new NodeRow(
                new NodeSummary(
                        node.name(),
                        assessment.status(),
                        node.sample().receivedAt(),
                        node.layout().simulated(),
                        findings.size(),
                        tiles),
                findings.isEmpty() ? null : findings.getFirst(),
                node.layout().ranks().stream()
                        .map(Layout.RankSlot::jobId)
                        .distinct()
                        .limit(node.isSilent() ? 0 : MOST_JOBS)
                        .toList(),
                gpus.size() - tiles.size());
    }

    /** A silent node's last readings say nothing of the present, so they are left out. */
    private static NodeSummary.Tile tile(Assessment assessment, Layout.GpuSlot gpu, int position) {
        NodeState node = assessment.node();
        double busy = node.sample().value(position, GpuMetric.UTILIZATION);
        return new NodeSummary.Tile(
                gpu.uuid(),
                gpu.ref().index(),
                gpu.ref().model(),
                gpu.parent(),
                assessment.healthOf(gpu),
                assessment.cordonOf(gpu) != null,
                node.isSilent() ? null : node.sample().gpuMemory(position),
                node.isSilent() || Double.isNaN(busy) ? null : (int) Math.round(busy * 100),
                node.isSilent() ? 0 : node.layout().ranksOn(gpu.uuid()));
    }
}
