package io.gpuplace.coordinator.health;

import io.gpuplace.api.Finding;
import io.gpuplace.api.Health;
import io.gpuplace.api.Memory;
import io.gpuplace.api.Status;
import io.gpuplace.coordinator.mark.Marks;
import io.gpuplace.coordinator.node.Assessment;
import io.gpuplace.coordinator.node.Fleet;
import io.gpuplace.coordinator.node.NodeState;
import io.gpuplace.coordinator.store.Replica;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Component;

/**
 * The cluster for the page: totals, and a stretch of its nodes with the problems first.
 *
 * <p>Totals and order take a pass over every node, so all readers share one, which is kept for a multiple of the time
 * that it took. However many pages are open, the passes then cost a small share of one core.
 */
@Component
public final class Overview {
    private static final int KEPT_FOR_TIMES_ITS_COST = 20;
    private static final long KEPT_AT_MOST_NANOS = 5_000_000_000L;
    private static final int MOST_FINDINGS = 3;
    private static final List<String> WORST_FIRST =
            List.of(Status.UNHEALTHY, Status.SILENT, Status.DEGRADED, Status.HEALTHY);
    private static final int NUMBER_WIDTH = 10;

    private final Fleet fleet;
    private final Marks marks;
    private final Census census;
    private final Replica replica;
    private @Nullable Pass latest;

    /**
     * What the page shows.
     *
     * @param health with only the worst few findings
     * @param matching how many nodes pass the filters
     */
    public record Screen(Health health, @Nullable Memory memory, int matching, List<NodeRow> nodes) {}

    private record Pass(Health health, @Nullable Memory memory, List<Entry> order, long keptUntil) {}

    private record Entry(String name, String status, int urgency, String sortKey) {}

    Overview(Fleet fleet, Marks marks, Census census, Replica replica) {
        this.fleet = fleet;
        this.marks = marks;
        this.census = census;
        this.replica = replica;
    }

    /** Up to {@code limit} of the nodes that have this status, if one is given, and this text in their names. */
    public Screen of(@Nullable String status, String name, int from, int limit) {
        replica.refresh();
        Pass pass = pass();
        String piece = name.toLowerCase(Locale.ROOT);
        List<Entry> matching = pass.order().stream()
                .filter(entry -> status == null || entry.status().equals(status))
                .filter(entry ->
                        piece.isEmpty() || entry.name().toLowerCase(Locale.ROOT).contains(piece))
                .toList();
        List<NodeRow> rows = new ArrayList<>();
        matching.stream().skip(from).limit(limit).forEach(entry -> {
            NodeState node = fleet.node(entry.name());
            if (node != null) {
                rows.add(NodeRow.of(new Assessment(node, marks)));
            }
        });
        return new Screen(pass.health(), pass.memory(), matching.size(), rows);
    }

    private synchronized Pass pass() {
        long start = System.nanoTime();
        if (latest == null || start - latest.keptUntil() >= 0) {
            Health all = census.health();
            List<Finding> worst = all.findings().stream().limit(MOST_FINDINGS).toList();
            Census.Totals totals = census.totals();
            List<Entry> order = fleet.after("")
                    .map(node -> entry(new Assessment(node, marks)))
                    .sorted(Comparator.comparingInt(Entry::urgency).thenComparing(Entry::sortKey))
                    .toList();
            long end = System.nanoTime();
            latest = new Pass(
                    new Health(all.status(), all.nodes(), all.gpus(), worst, all.openFindings()),
                    totals.usedBytes() == null ? null : new Memory(totals.usedBytes(), totals.totalBytes(), null),
                    order,
                    end + Math.min(KEPT_AT_MOST_NANOS, (end - start) * KEPT_FOR_TIMES_ITS_COST));
        }
        return latest;
    }

    private static Entry entry(Assessment assessment) {
        NodeState node = assessment.node();
        String status = assessment.status();
        // A cordon comes with a finding, and most nodes have none.
        boolean cordoned = !assessment.findings().isEmpty()
                && node.layout().gpus().stream().anyMatch(gpu -> assessment.cordonOf(gpu) != null);
        return new Entry(
                node.name(), status, 2 * WORST_FIRST.indexOf(status) + (cordoned ? 0 : 1), sortKey(node.name()));
    }

    /** Puts n2 before n10. */
    private static String sortKey(String name) {
        var key = new StringBuilder();
        for (int start = 0, end; start < name.length(); start = end) {
            boolean isNumber = Character.isDigit(name.charAt(start));
            end = start + 1;
            while (end < name.length() && Character.isDigit(name.charAt(end)) == isNumber) {
                end++;
            }
            key.repeat('0', isNumber ? Math.max(0, NUMBER_WIDTH - (end - start)) : 0)
                    .append(name, start, end);
        }
        return key.toString();
    }
}
