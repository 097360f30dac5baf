package io.gpuplace.coordinator.node;

import io.gpuplace.api.Cordon;
import io.gpuplace.api.Finding;
import io.gpuplace.api.NodeSummary;
import io.gpuplace.api.Status;
import io.gpuplace.api.internal.HardwareFindings;
import io.gpuplace.coordinator.condition.GpuConditionRepository;
import io.gpuplace.coordinator.finding.Findings;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** How well a node and each of its GPUs are, by its report and by the conditions of those GPUs. Its jobs' findings are listed, but don't count. */
public final class NodeHealth {
    /** The first three are in the order of {@link Findings#weight}. */
    public static final List<String> STATUSES =
            List.of(Status.HEALTHY, Status.DEGRADED, Status.UNHEALTHY, Status.SILENT);

    private final NodeState node;
    private final GpuConditionRepository conditions;
    private final List<Finding> findings;
    /** Those of them that make a GPU or the node unwell. */
    private final List<Finding> faults = new ArrayList<>();

    NodeHealth(NodeState node, GpuConditionRepository conditions) {
        this.node = node;
        this.conditions = conditions;
        List<Finding> open = new ArrayList<>(node.metadata().findings());
        for (NodeInventory.GpuEntry gpu : node.inventory().gpus()) {
            conditions.of(gpu.uuid()).findings().forEach(finding -> open.add(finding.onNode(node.name())));
        }
        open.stream()
                .filter(HardwareFindings::makesUnwell)
                .sorted(Findings.WORST_FIRST)
                .forEach(faults::add);
        if (!node.isSilent()) {
            node.inventory()
                    .jobFindings()
                    .forEach(finding -> open.add(finding.node() == null ? finding.onNode(node.name()) : finding));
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
    public List<Finding> findingsOf(NodeInventory.GpuEntry gpu) {
        return about(gpu, findings);
    }

    /** The hardware's own warnings and critical findings, worst first. */
    public List<Finding> faults() {
        return Collections.unmodifiableList(faults);
    }

    private static List<Finding> about(NodeInventory.GpuEntry gpu, List<Finding> findings) {
        return findings.isEmpty()
                ? findings
                : findings.stream()
                        .filter(finding -> finding.gpu() != null
                                && (finding.gpu().equals(gpu.uuid())
                                        || finding.gpu().equals(gpu.parent())))
                        .toList();
    }

    public String status() {
        int weight = faults.isEmpty() ? 0 : Findings.weight(faults.getFirst());
        for (NodeInventory.GpuEntry gpu : node.inventory().gpus()) {
            weight = Math.max(weight, weight(gpu.health()));
        }
        return node.isSilent() ? Status.SILENT : STATUSES.get(weight);
    }

    public String healthOf(NodeInventory.GpuEntry gpu) {
        List<Finding> own = about(gpu, faults);
        int weight = Math.max(weight(gpu.health()), own.isEmpty() ? 0 : Findings.weight(own.getFirst()));
        return node.isSilent() ? Status.SILENT : STATUSES.get(weight);
    }

    /** The GPU's own cordon, or that of a MIG slice's parent. */
    public @Nullable Cordon cordonOf(NodeInventory.GpuEntry gpu) {
        Cordon own = conditions.of(gpu.uuid()).cordon();
        return own == null ? conditions.of(gpu.parent()).cordon() : own;
    }

    List<Cordon> cordons() {
        return node.inventory().gpus().stream()
                .map(gpu -> conditions.of(gpu.uuid()).cordon())
                .filter(Objects::nonNull)
                .toList();
    }

    /** With the first so many GPUs. A silent node's last readings say nothing of the present, so they are left out. */
    public NodeSummary summary(int maxGpus) {
        List<NodeSummary.Tile> tiles = new ArrayList<>();
        List<NodeInventory.GpuEntry> gpus = node.inventory().gpus();
        for (NodeInventory.GpuEntry gpu : gpus.subList(0, Math.min(maxGpus, gpus.size()))) {
            double busy = node.readings().value(tiles.size(), GpuMetric.UTILIZATION);
            tiles.add(new NodeSummary.Tile(
                    gpu.uuid(),
                    gpu.ref().index(),
                    gpu.ref().model(),
                    gpu.parent(),
                    healthOf(gpu),
                    cordonOf(gpu) != null,
                    node.isSilent() ? null : node.readings().gpuMemory(tiles.size()),
                    node.isSilent() || Double.isNaN(busy) ? null : (int) Math.round(busy * 100),
                    node.isSilent() ? 0 : node.inventory().ranksOn(gpu.uuid())));
        }
        return new NodeSummary(
                node.name(),
                status(),
                node.readings().receivedAt(),
                node.inventory().simulated(),
                findings.size(),
                tiles);
    }

    /** A health from a later version counts as degraded. */
    private static int weight(@Nullable String health) {
        return switch (health) {
            case null -> 0;
            case Status.HEALTHY -> 0;
            case Status.UNHEALTHY -> 2;
            default -> 1;
        };
    }
}
