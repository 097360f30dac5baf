package io.gpuplace.api.internal.judge;

import io.gpuplace.api.internal.evidence.NcclCounts;
import io.gpuplace.api.internal.evidence.NcclCounts.Communicator;
import io.gpuplace.api.internal.judge.Blame.Cause;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;

/** Reads NCCL's counts of launched collectives. */
final class CountAnalysis {
    private static final int MAX_LINES = 3;
    private static final int MIN_SLOW_PERCENT = 10;
    /** In standard deviations of the difference between two counts that arise by chance. */
    private static final double MIN_SLOW_LEAD = 3;

    private final NcclCounts counts;

    CountAnalysis(NcclCounts counts) {
        this.counts = counts;
    }

    SortedSet<Integer> waiting() {
        SortedSet<Integer> waiting = new TreeSet<>();
        counts.communicators().forEach(communicator -> waiting.addAll(communicator.ahead()));
        return waiting;
    }

    /** For a job whose counts stand still. */
    Blame blame() {
        Blame silent = Blame.nobody(Cause.SILENT);
        Blame failed = Blame.nobody(Cause.GPU);
        Blame behind = Blame.nobody(Cause.HOST);
        Set<Integer> awaited = NcclCounts.awaited(counts.communicators());
        for (Communicator communicator : counts.communicators()) {
            communicator.unresponsive().forEach(rank -> silent.reasons().put(rank, "does not answer NCCL"));
            communicator.failed().forEach(rank -> failed.reasons().put(rank, "has an error in NCCL"));
            communicator.behind().stream()
                    .filter(awaited::contains)
                    .forEach(rank -> behind.reasons().putIfAbsent(rank, "has not launched " + title(communicator)));
        }
        for (Blame blame : List.of(silent, behind, failed)) {
            if (blame.namesAnyone()) {
                return blame;
            }
        }
        return Blame.nobody(waiting().isEmpty() ? Cause.KERNEL_OR_NETWORK : Cause.ORDER);
    }

    /** For a job that moves: the ranks that are last much more often than any of the rest. */
    Blame slowest() {
        List<Map.Entry<Integer, Integer>> times =
                new ArrayList<>(counts.timesAwaited().entrySet());
        times.sort(Map.Entry.comparingByValue(Comparator.reverseOrder()));
        Blame blame = Blame.nobody(Cause.SLOW);
        for (int count = 1; count <= Math.min(times.size(), NcclCounts.few(counts.ranks())); count++) {
            int least = times.get(count - 1).getValue();
            int next = count < times.size() ? times.get(count).getValue() : 0;
            if (100 * least >= MIN_SLOW_PERCENT * counts.looks()
                    && least >= 2 * next
                    && least - next >= MIN_SLOW_LEAD * Math.sqrt(least + next)) {
                for (Map.Entry<Integer, Integer> slow : times.subList(0, count)) {
                    blame.reasons()
                            .put(
                                    slow.getKey(),
                                    "kept the others waiting in " + slow.getValue() + " of " + counts.looks()
                                            + " looks, and no other rank in "
                                            + (next == 0 ? "any" : "more than " + next));
                }
            }
        }
        return blame;
    }

    List<String> describe() {
        String looks = counts.looks() + (counts.looks() == 1 ? " look" : " looks") + " at NCCL " + counts.version();
        if (counts.advanced()) {
            return List.of("Collectives were launched during " + looks + ".");
        }
        List<String> lines = new ArrayList<>(List.of("No collective was launched during " + looks + "."));
        counts.communicators().stream()
                .filter(communicator -> !communicator.ahead().isEmpty())
                .limit(MAX_LINES)
                .forEach(communicator -> lines.add(Wording.ranks(communicator.ahead(), "has", "have") + " launched "
                        + title(communicator) + ", and " + Wording.ranks(communicator.behind()) + " not."));
        return lines;
    }

    private static String title(Communicator communicator) {
        return communicator.newest().isEmpty() ? "a collective" : communicator.newest();
    }
}
