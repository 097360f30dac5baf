package io.gpuplace.coordinator.node;

import io.gpuplace.api.Cordon;
import io.gpuplace.api.Finding;
import io.gpuplace.api.NodeSummary;
import io.gpuplace.api.Status;
import io.gpuplace.coordinator.finding.Findings;
import io.gpuplace.coordinator.mark.Mark;
import io.gpuplace.coordinator.mark.Marks;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** How well a node and each of its GPUs are, by its report and by the marks on those GPUs. */
public final class Assessment {
    private static final List<String> BY_WEIGHT = List.of(Status.HEALTHY, Status.DEGRADED, Status.UNHEALTHY);

    private final NodeState node;
    private final Marks marks;
    private final List<Finding> findings;

    public Assessment(NodeState node, Marks marks) {
        this.node = node;
        this.marks = marks;
        List<Finding> open = new ArrayList<>(node.facts().findings());
        if (!node.isSilent()) {
            node.layout()
                    .jobFindings()
                    .forEach(finding -> open.add(finding.node() == null ? finding.onNode(node.name()) : finding));
        }
        for (Layout.GpuSlot gpu : node.layout().gpus()) {
            Mark mark = marks.of(gpu.uuid());
            if (mark != null) {
                mark.findings().forEach(finding -> open.add(finding.onNode(node.name())));
            }
        }
        Set<List<?>> seen = new HashSet<>();
        open.removeIf(
                finding -> !seen.add(Arrays.asList(finding.code(), finding.gpu(), finding.rank(), finding.message())));
        open.sort(Findings.WORST_FIRST);
        findings = Collections.unmodifiableList(open);
    }

    public NodeState node() {
        return node;
    }

    /** The open ones, worst first. */
    public List<Finding> findings() {
        return findings;
    }

    /** Those of a GPU; a MIG slice also has those of its parent. */
    public List<Finding> findingsOf(Layout.GpuSlot gpu) {
        return findings.isEmpty()
                ? findings
                : findings.stream()
                        .filter(finding -> finding.gpu() != null
                                && (finding.gpu().equals(gpu.uuid())
                                        || finding.gpu().equals(gpu.parent())))
                        .toList();
    }

    public String status() {
        int weight = findings.isEmpty() ? 0 : Findings.weight(findings.getFirst());
        for (Layout.GpuSlot gpu : node.layout().gpus()) {
            weight = Math.max(weight, weight(gpu.health()));
        }
        return node.isSilent() ? Status.SILENT : BY_WEIGHT.get(weight);
    }

    public String healthOf(Layout.GpuSlot gpu) {
        List<Finding> own = findingsOf(gpu);
        int weight = Math.max(weight(gpu.health()), own.isEmpty() ? 0 : Findings.weight(own.getFirst()));
        return node.isSilent() ? Status.SILENT : BY_WEIGHT.get(weight);
    }

    /** The GPU's own cordon, or that of a MIG slice's parent. */
    public @Nullable Cordon cordonOf(Layout.GpuSlot gpu) {
        Cordon own = marks.cordonOf(gpu.uuid());
        return own == null ? marks.cordonOf(gpu.parent()) : own;
    }

    /** With the first so many GPUs. A silent node's last readings say nothing of the present, so they are left out. */
    public NodeSummary summary(int mostGpus) {
        List<NodeSummary.Tile> tiles = new ArrayList<>();
        List<Layout.GpuSlot> gpus = node.layout().gpus();
        for (Layout.GpuSlot gpu : gpus.subList(0, Math.min(mostGpus, gpus.size()))) {
            double busy = node.sample().value(tiles.size(), GpuMetric.UTILIZATION);
            tiles.add(new NodeSummary.Tile(
                    gpu.uuid(),
                    gpu.ref().index(),
                    gpu.ref().model(),
                    gpu.parent(),
                    healthOf(gpu),
                    cordonOf(gpu) != null,
                    node.isSilent() ? null : node.sample().gpuMemory(tiles.size()),
                    node.isSilent() || Double.isNaN(busy) ? null : (int) Math.round(busy * 100),
                    node.isSilent() ? 0 : node.layout().ranksOn(gpu.uuid())));
        }
        return new NodeSummary(
                node.name(), status(), node.sample().receivedAt(), node.layout().simulated(), findings.size(), tiles);
    }

    /** A health from a later version counts as degraded. */
    private static int weight(@Nullable String health) {
        return health == null ? 0 : BY_WEIGHT.contains(health) ? BY_WEIGHT.indexOf(health) : 1;
    }
}
