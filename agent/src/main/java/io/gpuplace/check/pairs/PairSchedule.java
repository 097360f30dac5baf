package io.gpuplace.check.pairs;

import io.gpuplace.check.pairs.Part.Host;
import io.gpuplace.check.pairs.Part.Uplink;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * Chooses one round's pairs. The first has neighbours. The second gives each suspect a good partner, sends good nodes
 * across each uplink, and gives the rest new partners. A third does the same for what is still in doubt.
 */
final class PairSchedule {
    private static final int LAST_ROUND = 3;

    /** Two tell an uplink from those at the other ends, and don't fill one that is oversubscribed. */
    private static final int PAIRS_PER_UPLINK = 2;

    private final List<Host> nodes;
    private final PairEvidence evidence;
    private final Set<Host> free;
    private final Map<Host, Integer> positions = new HashMap<>();
    private final List<Pair> pairs = new ArrayList<>();
    private final Set<Set<String>> nodesThatMet = new HashSet<>();
    private final Set<Set<Uplink>> routesTried = new HashSet<>();
    private final Map<Uplink, Integer> loads = new HashMap<>();

    private PairSchedule(List<Host> nodes, PairEvidence evidence) {
        this.nodes = nodes;
        this.evidence = evidence;
        free = new LinkedHashSet<>(nodes);
        nodes.forEach(node -> positions.put(node, positions.size()));
        evidence.trials().forEach(trial -> remember(trial.pair()));
    }

    /**
     * Empty when there is no more to learn.
     *
     * @param round from 1
     * @param nodes in the fabric's order
     */
    static List<Pair> of(int round, List<Host> nodes, PairEvidence evidence) {
        PairSchedule schedule = new PairSchedule(nodes, evidence);
        if (round == 1) {
            schedule.pairNeighbours(true);
            schedule.pairNeighbours(false);
        } else if (round <= LAST_ROUND) {
            schedule.pairSuspects();
            schedule.pairAcrossUplinks();
            // Of three nodes, one has been in both pairs so far, and may have slowed both alike.
            if (round == 2 || nodes.size() == 3) {
                schedule.pairNeighbours(nodes.size() > 3);
            }
        }
        return schedule.pairs;
    }

    /** Each with the first one that it has not met. */
    private void pairNeighbours(boolean withinLeaves) {
        for (Host node : nodes) {
            if (free.contains(node)) {
                free.stream()
                        .filter(other -> !other.equals(node) && !haveMet(node, other))
                        .filter(other -> !withinLeaves || Objects.equals(node.leaf(), other.leaf()))
                        .findFirst()
                        .ifPresent(other -> add(node, other));
            }
        }
    }

    private void pairSuspects() {
        Set<Host> blamed = new HashSet<>();
        for (PairEvidence.Suspicion suspicion : evidence.suspicions()) {
            Optional.ofNullable(evidence.blamedNode(suspicion)).ifPresent(blamed::add);
            Pair pair = suspicion.trials().getFirst().pair();
            if (suspicion.suspects().isEmpty() && free.contains(pair.one()) && free.contains(pair.other())) {
                add(pair.one(), pair.other());
            }
        }
        free.removeAll(blamed);
        for (Host node : nodes) {
            if (free.contains(node) && !evidence.isCleared(node)) {
                best(other -> !other.equals(node) && !haveMet(node, other), other -> new int[] {
                            evidence.isCleared(other) ? 0 : 1,
                            other.kind().equals(node.kind()) ? 0 : 1,
                            Objects.equals(other.domain(), node.domain()) ? 0 : 1,
                            inDoubt(node.possibleUplinksTo(other)),
                            node.uplinksTo(other).size(),
                            // Where no fabric tells, a node with a close name is the likeliest to share the leaf.
                            Math.abs(positions.getOrDefault(other, 0) - positions.getOrDefault(node, 0))
                        })
                        .ifPresent(other -> add(node, other));
            }
        }
    }

    private void pairAcrossUplinks() {
        Set<Uplink> uplinks = nodes.stream()
                .flatMap(node -> node.uplinks().stream())
                .collect(Collectors.toCollection(LinkedHashSet::new));
        for (Uplink uplink : uplinks) {
            if (!evidence.isCleared(uplink) && loads.getOrDefault(uplink, 0) < PAIRS_PER_UPLINK) {
                best(node -> evidence.isCleared(node) && node.uplinks().contains(uplink), node ->
                                new int[] {inDoubt(node.uplinks()), load(node.uplinks())})
                        .ifPresent(node -> pairAcross(uplink, node));
            }
        }
    }

    private void pairAcross(Uplink uplink, Host below) {
        best(
                        other -> evidence.isCleared(other)
                                && below.uplinksTo(other).contains(uplink)
                                && load(below.uplinksTo(other)) < PAIRS_PER_UPLINK,
                        other -> {
                            List<Uplink> route = below.uplinksTo(other);
                            return new int[] {
                                routesTried.contains(Set.copyOf(route)) ? 1 : 0,
                                inDoubt(route),
                                loads.getOrDefault(other.leaf(), 0),
                                route.size()
                            };
                        })
                .ifPresent(other -> add(below, other));
    }

    /** The free node with the least costs, of which the first counts most. */
    private Optional<Host> best(Predicate<Host> fit, Function<Host, int[]> costs) {
        return free.stream()
                .filter(fit)
                .map(node -> Map.entry(node, costs.apply(node)))
                .min(Comparator.comparing(Map.Entry::getValue, Arrays::compare))
                .map(Map.Entry::getKey);
    }

    private int inDoubt(List<Uplink> uplinks) {
        return (int)
                uplinks.stream().filter(uplink -> !evidence.isCleared(uplink)).count();
    }

    private int load(List<Uplink> uplinks) {
        return uplinks.stream()
                .mapToInt(uplink -> loads.getOrDefault(uplink, 0))
                .max()
                .orElse(0);
    }

    private boolean haveMet(Host one, Host other) {
        return nodesThatMet.contains(new Pair(one, other).names());
    }

    private void add(Host one, Host other) {
        pairs.add(new Pair(one, other));
        free.remove(one);
        free.remove(other);
        one.uplinksTo(other).forEach(uplink -> loads.merge(uplink, 1, Integer::sum));
        remember(pairs.getLast());
    }

    private void remember(Pair pair) {
        nodesThatMet.add(pair.names());
        routesTried.add(Set.copyOf(pair.one().uplinksTo(pair.other())));
    }
}
