package io.gpuplace.check.pairs;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What the pairs so far show. A good pair clears both its nodes, and every uplink between them. So a bad pair points to
 * those of its parts that no pair has cleared.
 */
final class PairEvidence {
    private final double slowBelow;
    private final List<Trial> trials;
    private final Map<Object, Double> usualRates = new HashMap<>();
    private final Set<Part> cleared = new HashSet<>();

    /** The parts that have passed on right data, however slowly. */
    private final Set<Part> intact = new HashSet<>();

    private final List<Trial> bad = new ArrayList<>();

    /** Then it is they that stand out, perhaps by newer adapters, and the others can't be called slow. */
    private final boolean goodNodesAreFew;

    /**
     * One pair's outcome in one round.
     *
     * @param round from 1
     * @param fault what was wrong, if anything but the speed
     */
    record Trial(
            int round, Pair pair, double rate, @Nullable String fault) {}

    /**
     * Bad pairs that point to the same parts.
     *
     * @param suspects none if all their parts were good in other pairs, so that it is the way between just those two nodes
     * @param trials all the bad ones that had all the suspects
     */
    record Suspicion(List<Part> suspects, List<Trial> trials) {}

    /** @param slowBelow the share of the usual rate */
    PairEvidence(List<Trial> trials, double slowBelow) {
        this.trials = List.copyOf(trials);
        this.slowBelow = slowBelow;
        // Not the median: one bad node in four spoils half of the pairs, and later rounds pick the bad ones on purpose.
        trials.stream()
                .filter(trial -> trial.fault() == null)
                .collect(Collectors.groupingBy(trial -> trial.pair().kind()))
                .forEach((kind, alike) -> usualRates.put(kind, upperQuartile(alike)));
        Set<Set<String>> goodPairs = new HashSet<>();
        for (Trial trial : trials) {
            if (trial.fault() == null) {
                intact.addAll(trial.pair().parts());
            }
            if (isGood(trial)) {
                cleared.addAll(trial.pair().parts());
                goodPairs.add(trial.pair().names());
            }
        }
        // A pair that was slow once and then good met other traffic. Wrong data is never excused.
        trials.stream()
                .filter(trial -> trial.fault() != null
                        || !goodPairs.contains(trial.pair().names()))
                .forEach(bad::add);
        Set<Part.Host> nodes = new HashSet<>();
        trials.forEach(
                trial -> nodes.addAll(List.of(trial.pair().one(), trial.pair().other())));
        goodNodesAreFew = 2 * nodes.stream().filter(cleared::contains).count() < nodes.size();
    }

    private static double upperQuartile(List<Trial> trials) {
        return trials.stream().mapToDouble(Trial::rate).sorted().toArray()[trials.size() * 3 / 4];
    }

    List<Trial> trials() {
        return trials;
    }

    double usualRate(Pair pair) {
        return usualRates.getOrDefault(pair.kind(), Double.NaN);
    }

    boolean isGood(Trial trial) {
        return trial.fault() == null && trial.rate() >= slowBelow * usualRate(trial.pair());
    }

    boolean isCleared(Part part) {
        return cleared.contains(part);
    }

    /** The fewest that explain every bad pair: one that has all of another's suspects, and more, adds nothing. */
    List<Suspicion> suspicions() {
        List<Suspicion> found = new ArrayList<>();
        Map<Set<String>, List<Trial>> unexplained = new LinkedHashMap<>();
        Map<Part, List<Suspicion>> byFirstSuspect = new HashMap<>();
        List<Trial> fewestSuspectsFirst = new ArrayList<>(bad);
        fewestSuspectsFirst.sort(
                Comparator.comparingInt(trial -> suspectsOf(trial).size()));
        for (Trial trial : fewestSuspectsFirst) {
            List<Part> suspects = suspectsOf(trial);
            if (suspects.isEmpty()) {
                unexplained
                        .computeIfAbsent(trial.pair().names(), _ -> new ArrayList<>())
                        .add(trial);
                continue;
            }
            List<Suspicion> explaining = suspects.stream()
                    .flatMap(part -> byFirstSuspect.getOrDefault(part, List.of()).stream())
                    .filter(earlier -> suspects.containsAll(earlier.suspects()))
                    .toList();
            explaining.forEach(earlier -> earlier.trials().add(trial));
            if (explaining.isEmpty()) {
                found.add(new Suspicion(suspects, new ArrayList<>(List.of(trial))));
                byFirstSuspect
                        .computeIfAbsent(suspects.getFirst(), _ -> new ArrayList<>())
                        .add(found.getLast());
            }
        }
        unexplained.values().forEach(same -> found.add(new Suspicion(List.of(), same)));
        return found;
    }

    /** A node is blamed only if it was bad with two partners, and each time nothing else can have been the cause. */
    Part.@Nullable Host blamedNode(Suspicion suspicion) {
        long partners = suspicion.trials().stream()
                .filter(trial -> suspectsOf(trial).size() == 1 && (trial.fault() != null || !goodNodesAreFew))
                .map(trial -> trial.pair().names())
                .distinct()
                .count();
        return partners > 1 && suspicion.suspects().getFirst() instanceof Part.Host node ? node : null;
    }

    private List<Part> suspectsOf(Trial trial) {
        return trial.pair().possibleParts().stream()
                .filter(part -> !(trial.fault() == null ? cleared : intact).contains(part))
                .toList();
    }
}
