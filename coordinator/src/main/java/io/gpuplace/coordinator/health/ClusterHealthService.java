package io.gpuplace.coordinator.health;

import io.gpuplace.api.Finding;
import io.gpuplace.api.Health;
import io.gpuplace.api.Status;
import io.gpuplace.coordinator.condition.GpuConditionRepository;
import io.gpuplace.coordinator.finding.CoordinatorFindings;
import io.gpuplace.coordinator.finding.FindingRepository;
import io.gpuplace.coordinator.finding.Findings;
import io.gpuplace.coordinator.node.GpuMetric;
import io.gpuplace.coordinator.node.NodeHealth;
import io.gpuplace.coordinator.node.NodeInventory;
import io.gpuplace.coordinator.node.NodeRegistry;
import io.gpuplace.coordinator.node.NodeState;
import io.gpuplace.coordinator.security.Ownership;
import io.gpuplace.coordinator.security.Viewer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Service;

/** Adds up the health of every node. */
@Service
public final class ClusterHealthService {
    private static final int MAX_UNREPORTED = 10_000;

    private final NodeRegistry registry;
    private final GpuConditionRepository conditions;
    private final FindingRepository findingRepository;

    /**
     * The cluster's totals.
     *
     * @param findings all that are open, worst first
     * @param usedBytes GPU memory in use on the nodes that report; null if none tells
     */
    public record Totals(
            Health.Nodes nodes,
            Health.Gpus gpus,
            List<Finding> findings,
            @Nullable Long usedBytes,
            @Nullable Long totalBytes) {}

    ClusterHealthService(
            NodeRegistry registry, GpuConditionRepository conditions, FindingRepository findingRepository) {
        this.registry = registry;
        this.conditions = conditions;
        this.findingRepository = findingRepository;
    }

    /** Needs no database. */
    public Totals totals() {
        var counts = new Counts();
        registry.all().map(registry::healthOf).forEach(counts::add);
        conditions.all().forEach((gpu, condition) -> {
            if (registry.nodeOf(gpu) == null) {
                counts.findings.addAll(condition.findings());
            }
        });
        registry.duplicates()
                .forEach((gpu, nodes) -> counts.findings.add(CoordinatorFindings.gpuOnSeveralNodes(gpu, nodes)));
        counts.findings.sort(Findings.WORST_FIRST);
        return counts.totals();
    }

    /** The totals with a verdict, and with the worst of all open findings, those of unwatched jobs included. */
    public Health health(Totals totals, int maxFindings) {
        List<Finding> findings = Stream.concat(
                        totals.findings().stream(),
                        findingRepository.ofUnwatchedJobs(MAX_UNREPORTED).stream()
                                .map(Ownership::outsideItsJob))
                .sorted(Findings.WORST_FIRST)
                .toList();
        Health.Nodes nodes = totals.nodes();
        // A check can fail a GPU that no agent reports.
        boolean failedElsewhere = conditions.all().entrySet().stream()
                .anyMatch(gpu -> !gpu.getValue().removed()
                        && !gpu.getValue().failures().isEmpty()
                        && registry.nodeOf(gpu.getKey()) == null);
        boolean silentAndSick = registry.all()
                .filter(NodeState::isSilent)
                .flatMap(node -> registry.healthOf(node).faults().stream())
                .anyMatch(fault -> fault.severity().equals(Finding.CRITICAL));
        String status;
        if (failedElsewhere
                || silentAndSick
                || nodes.unhealthy() > 0
                || (nodes.total() > 0 && nodes.silent() == nodes.total())) {
            status = Status.UNHEALTHY;
        } else {
            status = nodes.healthy() < nodes.total() ? Status.DEGRADED : Status.HEALTHY;
        }
        return new Health(
                status,
                nodes,
                totals.gpus(),
                findings.subList(0, Math.min(maxFindings, findings.size())),
                findings.size());
    }

    public static Health shownTo(Viewer viewer, Health health) {
        return new Health(
                health.status(),
                health.nodes(),
                health.gpus(),
                viewer.findings(health.findings()),
                health.openFindings());
    }

    private static final class Counts {
        private static final List<String> STATUSES = NodeHealth.STATUSES;

        private final List<Finding> findings = new ArrayList<>();
        private final int[] nodes = new int[STATUSES.size()];
        private final int[] gpus = new int[STATUSES.size()];
        private int simulated;
        private int cordoned;
        private int busy;
        private @Nullable Long usedBytes;
        private @Nullable Long totalBytes;

        void add(NodeHealth health) {
            NodeState node = health.node();
            nodes[STATUSES.indexOf(health.status())]++;
            simulated += node.inventory().simulated() ? 1 : 0;
            findings.addAll(health.findings());
            Set<String> inUse = new HashSet<>();
            node.inventory().ranks().forEach(rank -> inUse.addAll(rank.gpus()));
            List<NodeInventory.GpuEntry> entries = node.inventory().gpus();
            for (NodeInventory.GpuEntry entry : entries) {
                if (entry.parent() != null && inUse.contains(entry.uuid())) {
                    inUse.add(entry.parent());
                }
            }
            for (int i = 0; i < entries.size(); i++) {
                NodeInventory.GpuEntry gpu = entries.get(i);
                if (gpu.parent() == null) {
                    gpus[STATUSES.indexOf(health.healthOf(gpu))]++;
                    cordoned += health.cordonOf(gpu) == null ? 0 : 1;
                    if (!node.isSilent()) {
                        busy += inUse.contains(gpu.uuid()) ? 1 : 0;
                        usedBytes = plus(usedBytes, node.readings().value(i, GpuMetric.MEMORY_USED));
                        totalBytes = plus(totalBytes, node.readings().value(i, GpuMetric.MEMORY_TOTAL));
                    }
                }
            }
        }

        Totals totals() {
            return new Totals(
                    new Health.Nodes(Arrays.stream(nodes).sum(), nodes[0], nodes[1], nodes[2], nodes[3], simulated),
                    new Health.Gpus(Arrays.stream(gpus).sum(), gpus[0], gpus[1], gpus[2], gpus[3], cordoned, busy),
                    findings,
                    usedBytes,
                    totalBytes);
        }

        private static @Nullable Long plus(@Nullable Long sum, double value) {
            if (Double.isNaN(value)) {
                return sum;
            }
            return (sum == null ? 0 : sum) + (long) value;
        }
    }
}
