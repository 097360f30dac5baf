package io.gpuplace.api.internal.fabric;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * The part of a fabric that some nodes are in, as one tree of switches and NVLink domains. From the bottom it has:
 *
 * <ol>
 *   <li>cells, whose nodes have the same leaf group and the same domain;
 *   <li>domains, where the nodes of one leaf group that are in none count as one;
 *   <li>islands, which are the domains that share leaf groups;
 *   <li>the switch groups above the leaves, and a root.
 * </ol>
 *
 * So an island is a leaf group with the domains in it, or a domain with its leaf groups, unless the two overlap in part.
 */
final class Branch {
    static final int CELL = -2;
    static final int DOMAIN = -1;
    static final int ISLAND = 0;

    private final int height;
    private final List<Branch> children;
    private final List<String> nodes = new ArrayList<>();

    private Branch(int height, List<Branch> children) {
        this.height = height;
        this.children = children;
    }

    /** All the nodes must have a place. Their order doesn't matter: siblings go by the name of their first node. */
    static Branch of(FabricTree tree, List<String> known) {
        List<String> sorted = new ArrayList<>(known);
        sorted.sort(NodeNames::compare);
        Map<Object, Map<SwitchGroup, Branch>> domains = new LinkedHashMap<>();
        for (String node : sorted) {
            FabricTree.Place place = Objects.requireNonNull(tree.place(node));
            domains.computeIfAbsent(place.domain() == null ? place.leaf() : place.domain(), _ -> new HashMap<>())
                    .computeIfAbsent(place.leaf(), _ -> new Branch(CELL, List.of()))
                    .nodes
                    .add(node);
        }
        List<Map<SwitchGroup, Branch>> cells = List.copyOf(domains.values());
        List<List<SwitchGroup>> leaves = new ArrayList<>();
        for (Map<SwitchGroup, Branch> domain : cells) {
            List<SwitchGroup> own = new ArrayList<>(domain.keySet());
            own.sort(Comparator.comparingInt(SwitchGroup::position));
            leaves.add(own);
        }

        Branch root = new Branch(Integer.MAX_VALUE, new ArrayList<>());
        Map<SwitchGroup, Branch> above = new HashMap<>();
        for (List<DomainChain.Step> chain : DomainChain.islands(leaves)) {
            Branch island = new Branch(ISLAND, new ArrayList<>());
            for (DomainChain.Step step : chain) {
                Branch domain = new Branch(DOMAIN, new ArrayList<>());
                step.leaves()
                        .forEach(leaf ->
                                domain.children.add(cells.get(step.domain()).get(leaf)));
                island.children.add(domain);
            }
            root.branchAbove(chain.getFirst().leaves().getFirst(), above)
                    .children
                    .add(island);
        }
        root.collectNodes();
        return root;
    }

    private Branch branchAbove(SwitchGroup group, Map<SwitchGroup, Branch> made) {
        SwitchGroup parent = group.parent();
        if (parent == null) {
            return this;
        }
        Branch branch = made.get(parent);
        if (branch == null) {
            branch = new Branch(parent.height(), new ArrayList<>());
            made.put(parent, branch);
            branchAbove(parent, made).children.add(branch);
        }
        return branch;
    }

    private void collectNodes() {
        for (Branch child : children) {
            child.collectNodes();
            nodes.addAll(child.nodes);
        }
    }

    int height() {
        return height;
    }

    List<Branch> children() {
        return children;
    }

    /** All below it, depth first. */
    List<String> nodes() {
        return nodes;
    }

    int size() {
        return nodes.size();
    }
}
