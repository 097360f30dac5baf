package io.gpuplace.api.internal.judge;

import io.gpuplace.api.internal.evidence.RankStack;
import io.gpuplace.api.internal.evidence.RankStack.Place;
import io.gpuplace.api.internal.judge.Blame.Cause;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Groups the ranks by where they are, so that the odd ones stand out. */
final class StackAnalysis {
    private static final int MAX_LINES = 5;
    /** A program that waits with these goes in and out of MPI without getting anywhere. */
    private static final Pattern POLLS = Pattern.compile("(?i)test|probe");

    private final Map<Integer, RankStack> stacks = new TreeMap<>();
    /** The ranks that were at one place every time, by that place. */
    private final Map<Place, List<Integer>> still = new TreeMap<>(Comparator.comparing(Place::toString));

    private final Set<Integer> mayWait;

    /** @param mayWait the ranks that look from outside as if they could be waiting */
    StackAnalysis(List<RankStack> all, Set<Integer> mayWait) {
        this.mayWait = mayWait;
        all.stream().filter(stack -> !stack.samples().isEmpty()).forEach(stack -> stacks.put(stack.rank(), stack));
        for (RankStack stack : stacks.values()) {
            if (stack.samples().size() > 1 && Set.copyOf(stack.samples()).size() == 1) {
                still.computeIfAbsent(stack.samples().getFirst(), _ -> new ArrayList<>())
                        .add(stack.rank());
            }
        }
    }

    boolean isEmpty() {
        return stacks.isEmpty();
    }

    @Nullable
    Place lastPlaceOf(int rank) {
        RankStack stack = stacks.get(rank);
        return stack != null ? stack.samples().getLast() : null;
    }

    /** Those that stay in one MPI call. Python's stacks don't show such calls, so there it is the line that most stay on. */
    SortedSet<Integer> waiting() {
        SortedSet<Integer> waiting = new TreeSet<>();
        still.forEach((place, ranks) -> {
            boolean python =
                    Objects.requireNonNull(stacks.get(ranks.getFirst())).python();
            if (python ? 2 * ranks.size() > stacks.size() && mayWait.containsAll(ranks) : place.mpiCall() != null) {
                waiting.addAll(ranks);
            }
        });
        return waiting;
    }

    /** Whether most ranks were seen both in and out of a call that blocks. */
    boolean moves() {
        long crossing = stacks.values().stream()
                .filter(stack -> stack.samples().stream().anyMatch(place -> place.mpiCall() == null)
                        && stack.samples().stream()
                                .anyMatch(place -> place.mpiCall() != null
                                        && !POLLS.matcher(place.mpiCall()).find()))
                .count();
        return 2 * crossing > stacks.size();
    }

    /** Names ranks only if all others wait, and those are at least as many. */
    Blame blame() {
        SortedSet<Integer> waiting = waiting();
        Set<Place> places = new TreeSet<>(Comparator.comparing(Place::toString));
        still.forEach((place, ranks) -> {
            if (waiting.contains(ranks.getFirst())) {
                places.add(place);
            }
        });
        Blame blame = Blame.nobody(Cause.HOST);
        for (RankStack stack : stacks.values()) {
            if (!waiting.contains(stack.rank())) {
                if (stack.samples().stream().anyMatch(place -> place.mpiCall() != null || places.contains(place))) {
                    return Blame.nobody(Cause.HOST);
                }
                blame.reasons().put(stack.rank(), "");
            }
        }
        return blame.reasons().size() <= waiting.size() ? blame : Blame.nobody(Cause.HOST);
    }

    /** The smallest groups first. */
    List<String> describe() {
        Map<String, List<Integer>> groups = new TreeMap<>();
        for (RankStack stack : stacks.values()) {
            Place last = stack.samples().getLast();
            String when = still.containsKey(last) && Set.copyOf(stack.samples()).size() == 1 ? "always" : "last";
            groups.computeIfAbsent(when + " seen in " + last, _ -> new ArrayList<>())
                    .add(stack.rank());
        }
        return groups.entrySet().stream()
                .sorted(Comparator.comparingInt(group -> group.getValue().size()))
                .limit(MAX_LINES)
                .map(group -> Wording.ranks(group.getValue(), "was", "were") + " " + group.getKey() + ".")
                .toList();
    }
}
