package io.gpuplace.coordinator.page;

import io.gpuplace.api.Finding;
import io.gpuplace.api.Health;
import io.gpuplace.api.Memory;
import io.gpuplace.api.NodeSummary;
import io.gpuplace.api.Status;
import io.gpuplace.coordinator.finding.Findings;
import io.gpuplace.coordinator.health.ClusterHealthService;
import io.gpuplace.coordinator.http.RequestMemory;
import io.gpuplace.coordinator.http.Validate;
import io.gpuplace.coordinator.node.NodeHealth;
import io.gpuplace.coordinator.node.NodeInventory;
import io.gpuplace.coordinator.node.NodeRegistry;
import io.gpuplace.coordinator.node.NodeState;
import io.gpuplace.coordinator.security.Viewer;
import io.gpuplace.coordinator.store.ChangeFeed;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/**
 * The cluster for the page: totals, and a range of its nodes with the problems first.
 *
 * <p>Totals and order take a pass over every node, so all readers share one snapshot, which is kept for a multiple of
 * the time that it took. However many pages are open, the passes then cost a small share of one core.
 */
@RestController
final class ClusterViewController {
    private static final int TTL_PER_BUILD_TIME = 20;
    private static final long MAX_TTL_NANOS = 5_000_000_000L;
    private static final long BYTES_PER_VIEW = 4 << 20;
    private static final int MAX_FINDINGS = 3;
    private static final int MAX_TILES = 64;
    private static final int MAX_JOBS = 8;
    private static final List<String> WORST_FIRST =
            List.of(Status.UNHEALTHY, Status.SILENT, Status.DEGRADED, Status.HEALTHY);
    private static final Pattern NUMBER = Pattern.compile("\\p{Nd}+");
    private static final int NUMBER_WIDTH = 10;

    private final NodeRegistry registry;
    private final ClusterHealthService clusterHealth;
    private final ChangeFeed feed;
    private @Nullable Snapshot latest;

    /**
     * What the page shows.
     *
     * @param health with only the worst few findings
     * @param matching how many nodes pass the filters
     */
    record ClusterView(Health health, @Nullable Memory memory, int matching, List<NodeRow> nodes) {}

    /**
     * A node's line on the page.
     *
     * @param worst its worst open finding, other than that it is silent
     * @param faults if it is silent, the severity of each GPU's worst finding, by the GPU's UUID
     * @param jobs the ids of some that run on it
     * @param moreGpus how many tiles were left out
     */
    record NodeRow(
            NodeSummary node, @Nullable Finding worst, Map<String, String> faults, List<String> jobs, int moreGpus) {}

    private record Snapshot(Health health, @Nullable Memory memory, List<Entry> order, long expiresAt) {}

    private record Entry(String name, String status, int urgency, String sortKey) {}

    ClusterViewController(NodeRegistry registry, ClusterHealthService clusterHealth, ChangeFeed feed) {
        this.registry = registry;
        this.clusterHealth = clusterHealth;
        this.feed = feed;
    }

    /** Up to {@code limit} of the nodes that have this status, if one is given, and this text in their names. */
    @GetMapping("/api/page/cluster")
    ClusterView get(
            @RequestParam @Nullable String status,
            @RequestParam(defaultValue = "") String name,
            @RequestParam(defaultValue = "0") int from,
            @RequestParam(defaultValue = "100") int limit,
            Viewer viewer,
            RequestMemory memory) {
        Validate.oneOf("status", status, NodeHealth.STATUSES);
        Validate.optionalName("name", name);
        PageController.validateRange(from, limit);
        memory.reserve(BYTES_PER_VIEW);
        feed.refresh();
        Snapshot snapshot = snapshot();
        String substring = name.toLowerCase(Locale.ROOT);
        List<Entry> matching = snapshot.order().stream()
                .filter(entry -> status == null || entry.status().equals(status))
                .filter(entry -> substring.isEmpty()
                        || entry.name().toLowerCase(Locale.ROOT).contains(substring))
                .toList();
        List<NodeRow> rows = matching.stream()
                .skip(from)
                .limit(limit)
                .flatMap(entry -> Stream.ofNullable(registry.node(entry.name())))
                .map(node -> row(viewer, registry.healthOf(node)))
                .toList();
        return new ClusterView(
                ClusterHealthService.shownTo(viewer, snapshot.health()), snapshot.memory(), matching.size(), rows);
    }

    private synchronized Snapshot snapshot() {
        long start = System.nanoTime();
        if (latest == null || start - latest.expiresAt() >= 0) {
            ClusterHealthService.Totals totals = clusterHealth.totals();
            Health health = clusterHealth.health(totals, MAX_FINDINGS);
            List<Entry> order = registry.all()
                    .map(node -> entry(registry.healthOf(node)))
                    .sorted(Comparator.comparingInt(Entry::urgency).thenComparing(Entry::sortKey))
                    .toList();
            long end = System.nanoTime();
            latest = new Snapshot(
                    health,
                    totals.usedBytes() == null ? null : new Memory(totals.usedBytes(), totals.totalBytes(), null),
                    order,
                    end + Math.min(MAX_TTL_NANOS, (end - start) * TTL_PER_BUILD_TIME));
        }
        return latest;
    }

    private static NodeRow row(Viewer viewer, NodeHealth health) {
        NodeState node = health.node();
        NodeSummary summary = health.summary(MAX_TILES);
        Map<String, String> faults = new HashMap<>();
        if (node.isSilent()) {
            node.inventory().gpus().stream()
                    .limit(MAX_TILES)
                    .forEach(gpu -> health.findingsOf(gpu).stream()
                            .findFirst()
                            .ifPresent(finding -> faults.put(gpu.uuid(), finding.severity())));
        }
        Finding worst = worst(health);
        return new NodeRow(
                summary,
                worst == null ? null : viewer.finding(worst),
                faults,
                node.inventory().ranks().stream()
                        .filter(rank -> viewer.sees(rank.user()))
                        .map(NodeInventory.RankEntry::jobId)
                        .distinct()
                        .limit(node.isSilent() ? 0 : MAX_JOBS)
                        .toList(),
                node.inventory().gpus().size() - summary.gpus().size());
    }

    private static @Nullable Finding worst(NodeHealth health) {
        return health.findings().stream()
                .filter(finding -> !finding.code().equals("node-silent"))
                .findFirst()
                .orElse(null);
    }

    private static Entry entry(NodeHealth health) {
        NodeState node = health.node();
        String status = health.status();
        // A cordon comes with a finding, and most nodes have none.
        boolean cordoned = !health.findings().isEmpty()
                && node.inventory().gpus().stream().anyMatch(gpu -> health.cordonOf(gpu) != null);
        Finding worst = node.isSilent() ? worst(health) : null;
        boolean comesFirst = cordoned || (worst != null && Findings.weight(worst) > 0);
        return new Entry(
                node.name(), status, 2 * WORST_FIRST.indexOf(status) + (comesFirst ? 0 : 1), sortKey(node.name()));
    }

    /** Puts n2 before n10. */
    private static String sortKey(String name) {
        return NUMBER.matcher(name)
                .replaceAll(number ->
                        "0".repeat(Math.max(0, NUMBER_WIDTH - number.group().length())) + "$0");
    }
}
