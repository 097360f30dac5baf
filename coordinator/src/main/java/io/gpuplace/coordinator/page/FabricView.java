package io.gpuplace.coordinator.page;

import io.gpuplace.api.FabricAudit;
import io.gpuplace.api.Finding;
import io.gpuplace.api.internal.fabric.HostRanges;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A job's audit, cut to what can be drawn: a row for each leaf group, and the ring of nodes from left to right.
 *
 * @param nodes those that the fabric has
 * @param columns fewer than the nodes if several share one
 * @param rows the first few of the {@code leaves}
 * @param unknown how many nodes the fabric lacks
 */
record FabricView(
        FabricAudit.@Nullable Crossings crossings,
        FabricAudit.@Nullable Crossings domainCrossings,
        List<Finding> findings,
        int nodes,
        int columns,
        int leaves,
        List<Row> rows,
        int unknown,
        String unknownHosts) {
    private static final int MAX_ROWS = 32;
    private static final int MAX_COLUMNS = 96;
    private static final int MAX_HOST_LIST = 60;

    /** @param marks by column, the leaf's first node there */
    record Row(String name, @Nullable String parent, String hosts, Map<Integer, FabricAudit.Member> marks) {}

    /** Null unless several of the job's nodes are in the fabric. */
    static @Nullable FabricView of(FabricAudit audit) {
        int nodes =
                audit.leaves().stream().mapToInt(leaf -> leaf.nodes().size()).sum();
        int columns = Math.min(nodes, MAX_COLUMNS);
        return nodes < 2
                ? null
                : new FabricView(
                        audit.crossings(),
                        audit.domainCrossings(),
                        audit.findings(),
                        nodes,
                        columns,
                        audit.leaves().size(),
                        audit.leaves().stream()
                                .limit(MAX_ROWS)
                                .map(leaf -> row(leaf, nodes, columns))
                                .toList(),
                        audit.unknown().size(),
                        hosts(audit.unknown()));
    }

    private static Row row(FabricAudit.Leaf leaf, int nodes, int columns) {
        Map<Integer, FabricAudit.Member> marks = new TreeMap<>();
        leaf.nodes().forEach(member -> marks.putIfAbsent(member.position() * columns / nodes, member));
        List<String> names = leaf.nodes().stream().map(FabricAudit.Member::node).toList();
        return new Row(leaf.name(), leaf.parent(), hosts(names), marks);
    }

    private static String hosts(List<String> nodes) {
        String list = HostRanges.of(nodes);
        return list.length() > MAX_HOST_LIST ? list.substring(0, MAX_HOST_LIST) + "…" : list;
    }
}
