package io.gpuplace.api.internal.fabric;

import io.gpuplace.api.Fabric;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Where each node of a fabric is: under which leaf group, and in which NVLink domain. Immutable. */
public final class FabricTree {
    public static final FabricTree EMPTY = new FabricTree(Fabric.NONE);

    private final List<String> nodes;
    private final Map<String, Place> places = new HashMap<>();

    /** The known names by their short form. Several mean that the short form tells nothing. */
    private final Map<String, List<String>> byShortName = new HashMap<>();

    private final Set<String> names = new HashSet<>();

    /** One node's place. */
    public record Place(SwitchGroup leaf, @Nullable String domain) {}

    public FabricTree(Fabric fabric) {
        List<Fabric.Switch> switches = new ArrayList<>(fabric.switches());
        Map<String, List<Integer>> leaves = leavesOfNodes(fabric);
        Map<String, String> domains = new HashMap<>();
        fabric.domains().forEach(domain -> domain.nodes().forEach(node -> domains.put(add(node), domain.name())));
        for (Fabric.Attachment attachment : fabric.reported()) {
            if (attachment.domain() != null) {
                domains.put(resolveOrAdd(attachment.node()), attachment.domain());
            }
        }
        List<String> sorted = new ArrayList<>(names);
        sorted.removeIf(node -> !leaves.containsKey(node) && !domains.containsKey(node));
        sorted.sort(NodeNames::compare);
        nodes = List.copyOf(sorted);

        // Where no switch is known, the domain is all that says which nodes are close, and it stands for the leaf.
        Map<String, List<Integer>> domainsAsLeaves = new HashMap<>();
        Set<List<Integer>> leafSets = new LinkedHashSet<>();
        for (String node : nodes) {
            leafSets.add(leaves.computeIfAbsent(
                    node,
                    _ -> domainsAsLeaves.computeIfAbsent(domains.get(node), domain -> {
                        switches.add(new Fabric.Switch("NVLink " + domain, 0, List.of(), List.of(), List.of()));
                        return List.of(switches.size() - 1);
                    })));
        }
        Map<List<Integer>, SwitchGroup> groups = SwitchGrouper.group(switches, leafSets);
        leaves.forEach(
                (node, set) -> places.put(node, new Place(Objects.requireNonNull(groups.get(set)), domains.get(node))));
    }

    /** The indices of each node's switches, in rising order. */
    private Map<String, List<Integer>> leavesOfNodes(Fabric fabric) {
        for (Fabric.Switch each : fabric.switches()) {
            each.nodes().forEach(this::add);
            for (Fabric.Adapter adapter : each.adapters()) {
                if (adapter.node() != null) {
                    add(adapter.node());
                }
            }
        }
        // Several may claim one adapter, so that no node can take another out of the fabric.
        Map<String, List<String>> owners = new HashMap<>();
        for (Fabric.Attachment attachment : fabric.reported()) {
            attachment
                    .adapters()
                    .forEach(guid -> owners.computeIfAbsent(guid, _ -> new ArrayList<>(1))
                            .add(resolveOrAdd(attachment.node())));
        }
        Map<String, List<Integer>> leaves = new HashMap<>();
        for (int i = 0; i < fabric.switches().size(); i++) {
            List<String> attached = new ArrayList<>(fabric.switches().get(i).nodes());
            for (Fabric.Adapter adapter : fabric.switches().get(i).adapters()) {
                attached.addAll(owners.getOrDefault(
                        adapter.guid(), adapter.node() == null ? List.of() : List.of(adapter.node())));
            }
            for (String node : attached) {
                List<Integer> own = leaves.computeIfAbsent(node, _ -> new ArrayList<>(1));
                if (own.isEmpty() || own.getLast() != i) {
                    own.add(i);
                }
            }
        }
        return leaves;
    }

    private String add(String node) {
        if (names.add(node)) {
            byShortName
                    .computeIfAbsent(NodeNames.shortName(node), _ -> new ArrayList<>(1))
                    .add(node);
        }
        return node;
    }

    private String resolveOrAdd(String node) {
        return add(resolve(node));
    }

    /** Files, schedulers and hosts differ in case, and in whether they give the DNS domain. Two domains never match. */
    private String resolve(String node) {
        if (names.contains(node)) {
            return node;
        }
        List<String> alike = byShortName.getOrDefault(NodeNames.shortName(node), List.of());
        if (alike.size() != 1) {
            return node;
        }
        String known = alike.getFirst();
        return known.contains(".") && node.contains(".") && !known.equalsIgnoreCase(node) ? node : known;
    }

    /** All that have a place, by name. */
    public List<String> nodes() {
        return nodes;
    }

    /** Null if the fabric lacks the node. */
    public @Nullable Place place(String node) {
        Place exact = places.get(node);
        return exact != null ? exact : places.get(resolve(node));
    }

    /** Between leaf groups, round the ring. Nodes that the fabric lacks are passed over. */
    public int crossings(List<String> ring) {
        return changes(ring, Place::leaf);
    }

    /** The same between NVLink domains. Nodes in none are passed over. */
    public int domainCrossings(List<String> ring) {
        return changes(ring, Place::domain);
    }

    /** Of the runs that the order is cut into, those that lie under one leaf group or in one domain. */
    public int wholeRuns(List<String> order, int length) {
        int whole = 0;
        for (int start = 0; start <= order.size() - length; start += length) {
            List<String> run = order.subList(start, start + length);
            if (allAlike(run, Place::leaf) || allAlike(run, Place::domain)) {
                whole++;
            }
        }
        return whole;
    }

    private boolean allAlike(List<String> run, Function<Place, @Nullable Object> key) {
        List<Object> keys = keys(run, key);
        return keys.size() == run.size() && new HashSet<>(keys).size() == 1;
    }

    private int changes(List<String> ring, Function<Place, @Nullable Object> key) {
        List<Object> keys = keys(ring, key);
        int changes = 0;
        for (int i = 0; i < keys.size(); i++) {
            changes += keys.get(i).equals(keys.get((i + 1) % keys.size())) ? 0 : 1;
        }
        return changes;
    }

    private List<Object> keys(List<String> order, Function<Place, @Nullable Object> key) {
        List<Object> keys = new ArrayList<>();
        for (String node : order) {
            Place place = place(node);
            Object value = place == null ? null : key.apply(place);
            if (value != null) {
                keys.add(value);
            }
        }
        return keys;
    }
}
