package io.gpuplace.api.internal.fabric;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * Picks some of many nodes: under the lowest switch that has enough, and there from the fewest domains and leaf groups.
 * Whole runs, if any are asked for, come before both.
 */
public final class ClosestNodes {
    private static final Comparator<Branch> LARGEST_FIRST =
            Comparator.comparingInt(Branch::size).reversed();

    /** Of equally good ones the smaller branch wins, which leaves the larger for another job. */
    private static final Comparator<Choice> BEST_FIRST = Comparator.comparingInt((Choice choice) -> -choice.wholeRuns())
            .thenComparingInt(choice -> choice.from().height())
            .thenComparingInt(Choice::domainCrossings)
            .thenComparingInt(Choice::crossings)
            .thenComparingInt(choice -> choice.from().size());

    private final FabricTree tree;
    private final int count;
    private final int runLength;
    private final List<Choice> choices = new ArrayList<>();

    private record Choice(Branch from, List<String> nodes, int wholeRuns, int domainCrossings, int crossings) {}

    private ClosestNodes(FabricTree tree, int count, int runLength) {
        this.tree = tree;
        this.count = count;
        this.runLength = runLength;
    }

    /**
     * In the order of {@link NodeOrder}. Nodes that the fabric lacks are taken only if the others are too few.
     *
     * @param count from 1 to the number of nodes
     */
    public static List<String> of(FabricTree tree, List<String> nodes, int count, int runLength) {
        List<String> known =
                nodes.stream().filter(node -> tree.place(node) != null).toList();
        if (known.size() <= count) {
            return NodeOrder.of(tree, nodes, runLength).subList(0, count);
        }
        ClosestNodes search = new ClosestNodes(tree, count, runLength);
        search.tryAllIn(Branch.of(tree, known));
        return search.choices.stream().min(BEST_FIRST).orElseThrow().nodes();
    }

    private void tryAllIn(Branch branch) {
        if (branch.size() < count) {
            return;
        }
        if (branch.children().size() != 1) {
            List<String> order = NodeOrder.of(tree, pick(branch), runLength);
            choices.add(new Choice(
                    branch,
                    order,
                    tree.wholeRuns(order, runLength),
                    tree.domainCrossings(order),
                    tree.crossings(order)));
        }
        branch.children().forEach(this::tryAllIn);
    }

    private List<String> pick(Branch branch) {
        Set<String> picked = new LinkedHashSet<>();
        List<Branch> domains = largestFirst(branch, Branch.DOMAIN);
        if (runLength > 1) {
            domains.forEach(domain -> take(domain, runLength, picked));
            largestFirst(branch, Branch.ISLAND).forEach(island -> take(island, runLength, picked));
        }
        domains.forEach(domain -> take(domain, 1, picked));
        return List.copyOf(picked);
    }

    /** Adds as many of the branch's nodes as are still wanted, in whole multiples. */
    private void take(Branch branch, int multiple, Set<String> picked) {
        if (count - picked.size() < multiple) {
            return;
        }
        List<String> free = new ArrayList<>();
        largestFirst(branch, Branch.CELL).forEach(cell -> free.addAll(cell.nodes()));
        free.removeIf(picked::contains);
        picked.addAll(free.subList(0, Math.min(free.size(), count - picked.size()) / multiple * multiple));
    }

    /** Those of that height. Among equals, those under a larger switch come first, so that fewer switches are needed. */
    private static List<Branch> largestFirst(Branch branch, int height) {
        List<Branch> found = new ArrayList<>();
        collect(branch, height, found);
        found.sort(LARGEST_FIRST);
        return found;
    }

    private static void collect(Branch branch, int height, List<Branch> found) {
        if (branch.height() <= height) {
            found.add(branch);
        } else {
            branch.children().stream().sorted(LARGEST_FIRST).forEach(child -> collect(child, height, found));
        }
    }
}
