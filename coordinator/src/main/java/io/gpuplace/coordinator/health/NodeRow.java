package io.gpuplace.coordinator.health;

import io.gpuplace.api.Finding;
import io.gpuplace.api.NodeSummary;
import io.gpuplace.coordinator.node.Assessment;
import io.gpuplace.coordinator.node.Layout;
import io.gpuplace.coordinator.node.NodeState;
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
        NodeSummary summary = assessment.summary(MOST_TILES);
        List<Finding> findings = assessment.findings();
        return new NodeRow(
                summary,
                findings.isEmpty() ? null : findings.getFirst(),
                node.layout().ranks().stream()
                        .map(Layout.RankSlot::jobId)
                        .distinct()
                        .limit(node.isSilent() ? 0 : MOST_JOBS)
                        .toList(),
                node.layout().gpus().size() - summary.gpus().size());
    }
}
