package io.gpuplace.api.internal.evidence;

import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;

/**
 * What NCCL's RAS service said, over many looks. One answer covers the job's ranks on all nodes.
 *
 * @param ranks how many of the job's it listed
 * @param millis from the first look to the last
 * @param advanced whether any rank launched a collective between two looks
 * @param quietMillis from the last look that showed a change, or else from the first, to the last
 * @param timesAwaited by rank, the looks in which the others waited for it and for few besides
 * @param communicators as of the last look, without those in which all ranks are level and well
 */
public record NcclCounts(
        String version,
        int ranks,
        int looks,
        long millis,
        boolean advanced,
        long quietMillis,
        Map<Integer, Integer> timesAwaited,
        List<Communicator> communicators) {
    public NcclCounts {
        Objects.requireNonNull(version, "version");
        timesAwaited = Map.copyOf(timesAwaited);
        communicators = List.copyOf(communicators);
    }

    /**
     * One communicator, with job ranks in place of its own.
     *
     * @param launched by rank, the collectives of all kinds that it has launched
     * @param newest the collective in which the foremost ranks are, like "AllReduce 21"; empty if all are level
     * @param unresponsive the ranks whose process did not answer
     * @param failed the ranks for which NCCL has noted an error
     */
    public record Communicator(
            Map<Integer, Long> launched, String newest, List<Integer> unresponsive, List<Integer> failed) {
        public Communicator {
            Objects.requireNonNull(newest, "newest");
            launched = Map.copyOf(launched);
            unresponsive = List.copyOf(unresponsive);
            failed = List.copyOf(failed);
        }

        public boolean allLevelAndWell() {
            return ahead().isEmpty() && unresponsive.isEmpty() && failed.isEmpty();
        }

        /** The ranks that have launched fewest, unless all are level. */
        public SortedSet<Integer> behind() {
            SortedSet<Integer> behind = new TreeSet<>(launched.keySet());
            behind.removeAll(ahead());
            return behind.size() == launched.size() ? new TreeSet<>() : behind;
        }

        /** The ranks that have launched a collective which another has not. */
        public SortedSet<Integer> ahead() {
            long fewest = launched.isEmpty() ? 0 : Collections.min(launched.values());
            SortedSet<Integer> ahead = new TreeSet<>();
            launched.forEach((rank, count) -> {
                if (count > fewest) {
                    ahead.add(rank);
                }
            });
            return ahead;
        }
    }

    /** How many of so many ranks can be slow beside the rest. */
    public static int few(int ranks) {
        return Math.max(1, ranks / 4);
    }

    /** The ranks that are behind in some communicator, and wait in none. */
    public static SortedSet<Integer> awaited(List<Communicator> communicators) {
        SortedSet<Integer> behind = new TreeSet<>();
        Set<Integer> waiting = new HashSet<>();
        for (Communicator communicator : communicators) {
            behind.addAll(communicator.behind());
            waiting.addAll(communicator.ahead());
        }
        behind.removeAll(waiting);
        return behind;
    }
}
