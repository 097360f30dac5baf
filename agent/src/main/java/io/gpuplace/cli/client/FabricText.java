package io.gpuplace.cli.client;

import io.gpuplace.api.FabricAudit;
import io.gpuplace.api.internal.fabric.FabricTree;
import io.gpuplace.api.internal.fabric.HostRanges;
import io.gpuplace.api.internal.fabric.SwitchGroup;
import io.gpuplace.base.Text;
import io.gpuplace.cli.output.Table;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;

/** Nodes by switch, for people. */
final class FabricText {
    private static final int MAX_LEAVES = 32;
    private static final int STRIP_WIDTH = 48;

    private FabricText() {}

    static String cluster(FabricTree tree) {
        if (tree.nodes().isEmpty()) {
            return "No node's place in the fabric is known. An administrator gives it with 'gpuplace fabric --set FILE'.";
        }
        Map<SwitchGroup, List<String>> leaves = new TreeMap<>(Comparator.comparingInt(SwitchGroup::position));
        Set<String> domains = new HashSet<>();
        for (String node : tree.nodes()) {
            FabricTree.Place place = Objects.requireNonNull(tree.place(node));
            leaves.computeIfAbsent(place.leaf(), _ -> new ArrayList<>()).add(node);
            if (place.domain() != null) {
                domains.add(place.domain());
            }
        }
        Table table = new Table("LEAF", "UNDER", "NODES");
        leaves.forEach((leaf, nodes) -> table.row(
                leaf.name(), leaf.parent() == null ? null : leaf.parent().name(), HostRanges.of(nodes)));
        return Text.count(tree.nodes().size(), "node") + " in " + Text.count(leaves.size(), "leaf group")
                + (domains.isEmpty() ? "" : " and " + Text.count(domains.size(), "NVLink domain")) + ".\n\n" + table;
    }

    /** A paragraph to append, which is empty unless the job has several nodes in the fabric. */
    static String job(FabricAudit audit) {
        int nodes =
                audit.leaves().stream().mapToInt(leaf -> leaf.nodes().size()).sum();
        if (nodes < 2) {
            return "";
        }
        Table table = new Table("LEAF", "RANK ORDER", "NODES");
        audit.leaves().stream()
                .limit(MAX_LEAVES)
                .forEach(leaf -> table.row(
                        leaf.name(),
                        strip(leaf, nodes),
                        HostRanges.of(leaf.nodes().stream()
                                .map(FabricAudit.Member::node)
                                .toList())));
        int more = audit.leaves().size() - MAX_LEAVES;
        return "\n\n" + heading(audit) + "\n" + table
                + (more > 0 ? "\n... and " + Text.count(more, "more leaf group") + "; --json has all." : "")
                + (audit.unknown().isEmpty()
                        ? ""
                        : "\nNot in the fabric: " + Text.printable(Text.firstFew(audit.unknown(), ", ")) + ".");
    }

    private static String heading(FabricAudit audit) {
        FabricAudit.Crossings crossings = audit.crossings();
        return "Nodes by switch: "
                + (crossings == null
                        ? "not every rank's node is known, so crossings are not counted."
                        : Text.count(crossings.actual(), "crossing") + " between leaves"
                                + (crossings.actual() > crossings.fewest()
                                        ? ", where " + crossings.fewest() + " would do."
                                        : "."));
    }

    /** The ring from left to right, with a mark wherever it is under this leaf. */
    private static String strip(FabricAudit.Leaf leaf, int nodes) {
        int width = Math.min(nodes, STRIP_WIDTH);
        StringBuilder strip = new StringBuilder(".".repeat(width));
        leaf.nodes().forEach(member -> strip.setCharAt((int) ((long) member.position() * width / nodes), '#'));
        return strip.toString();
    }
}
