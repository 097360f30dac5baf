package io.gpuplace.api.internal.fabric;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Queue;
import java.util.TreeMap;

/** Orders nodes along a fabric. The result depends on which nodes are given, and not on their order. */
public final class NodeOrder {
    private final int runLength;

    /** A branch's nodes: some whole runs, and then fewer than make a run. */
    private record Layout(List<String> runs, List<String> rest) {}

    private NodeOrder(int runLength) {
        this.runLength = runLength;
    }

    /**
     * Keeps each NVLink domain together, then each leaf group, then each group above. Nodes that the fabric lacks go last,
     * by name.
     *
     * @param nodes each once
     * @param runLength above 1, whole runs of that many nodes come before the fewest crossings
     */
    public static List<String> of(FabricTree tree, List<String> nodes, int runLength) {
        List<String> known = new ArrayList<>();
        List<String> unknown = new ArrayList<>();
        nodes.forEach(node -> (tree.place(node) == null ? unknown : known).add(node));
        Layout layout = new NodeOrder(runLength).layOut(Branch.of(tree, known));
        unknown.sort(NodeNames::compare);
        List<String> order = new ArrayList<>(layout.runs());
        order.addAll(layout.rest());
        order.addAll(unknown);
        return order;
    }

    /** Each branch makes all the runs that it can, so only what is left over is mixed, and as low in the tree as can be. */
    private Layout layOut(Branch branch) {
        if (branch.height() == Branch.CELL) {
            int whole = branch.size() - branch.size() % runLength;
            return new Layout(branch.nodes().subList(0, whole), branch.nodes().subList(whole, branch.size()));
        }
        List<String> runs = new ArrayList<>();
        NavigableMap<Integer, Queue<Layout>> byRest = new TreeMap<>();
        for (Branch child : branch.children()) {
            Layout layout = layOut(child);
            if (layout.rest().isEmpty()) {
                runs.addAll(layout.runs());
            } else {
                byRest.computeIfAbsent(layout.rest().size(), _ -> new ArrayDeque<>())
                        .add(layout);
            }
        }
        List<String> open = new ArrayList<>();
        while (!byRest.isEmpty()) {
            int room = runLength - open.size();
            Layout next = takeBestFit(byRest, room);
            List<String> rest = next.rest();
            if (rest.size() < room) {
                runs.addAll(next.runs());
                open.addAll(rest);
            } else {
                // Its rest closes the open run, so that its own runs follow without a crossing.
                int spare = rest.size() - room;
                runs.addAll(open);
                runs.addAll(rest.subList(spare, rest.size()));
                runs.addAll(next.runs());
                open = new ArrayList<>(rest.subList(0, spare));
            }
        }
        return new Layout(runs, open);
    }

    /** The smallest rest that fills the room, or else the largest. */
    private static Layout takeBestFit(NavigableMap<Integer, Queue<Layout>> byRest, int room) {
        Map.Entry<Integer, Queue<Layout>> fit =
                Objects.requireNonNullElse(byRest.ceilingEntry(room), byRest.lastEntry());
        Layout layout = fit.getValue().remove();
        if (fit.getValue().isEmpty()) {
            byRest.remove(fit.getKey());
        }
        return layout;
    }
}
