package io.gpuplace.cli.fabric;

import io.gpuplace.api.NodeSummary;
import io.gpuplace.api.Status;
import io.gpuplace.api.internal.fabric.NodeNames;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Which nodes a job should do without. */
final class SickNodes {
    private static final String CORDONED = "cordoned";

    private SickNodes() {}

    /** Degraded ones are kept as far as they are needed to leave {@code wanted}. A node without an agent counts as well. */
    static List<OrderReport.LeftOut> among(List<String> nodes, List<NodeSummary> known, int wanted) {
        Map<String, NodeSummary> byName = new HashMap<>();
        known.forEach(node -> byName.put(node.name(), node));
        known.forEach(node -> byName.putIfAbsent(NodeNames.shortName(node.name()), node));
        List<OrderReport.LeftOut> sick = new ArrayList<>();
        List<OrderReport.LeftOut> degraded = new ArrayList<>();
        for (String name : nodes.stream().sorted(NodeNames::compare).toList()) {
            NodeSummary node = byName.getOrDefault(name, byName.get(NodeNames.shortName(name)));
            String state = node == null ? Status.HEALTHY : stateOf(node);
            if (!state.equals(Status.HEALTHY)) {
                (state.equals(Status.DEGRADED) ? degraded : sick).add(new OrderReport.LeftOut(name, state));
            }
        }
        sick.addAll(degraded.subList(0, Math.clamp(nodes.size() - sick.size() - wanted, 0, degraded.size())));
        return sick;
    }

    private static String stateOf(NodeSummary node) {
        boolean usable = node.status().equals(Status.HEALTHY) || node.status().equals(Status.DEGRADED);
        return usable && node.gpus().stream().anyMatch(NodeSummary.Tile::cordoned) ? CORDONED : node.status();
    }
}
