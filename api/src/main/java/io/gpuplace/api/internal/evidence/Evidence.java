package io.gpuplace.api.internal.evidence;

import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * All that was seen of one job. Any source may be empty, or cover only some ranks.
 *
 * @param watch null after the event, when there are only dumps
 * @param notes what could not be read, and why
 */
public record Evidence(
        @Nullable Watch watch,
        List<RankProcess> processes,
        @Nullable NcclCounts nccl,
        List<RankTrace> traces,
        List<ProcessGroup> groups,
        List<RankStack> stacks,
        List<String> notes) {
    public Evidence {
        processes = List.copyOf(processes);
        traces = List.copyOf(traces);
        groups = List.copyOf(groups);
        stacks = List.copyOf(stacks);
        notes = List.copyOf(notes);
    }

    /**
     * The time for which a running job was watched.
     *
     * @param size the job's ranks on all nodes; 0 if that is unknown
     * @param startMillis since 1970
     * @param stillMillis how long the agent had seen the ranks stand still before that
     * @param tooShort whether those two times together are less than was asked for
     * @param askedToDump the ranks whose Flight Recorder was asked
     */
    public record Watch(
            int size, long startMillis, long millis, long stillMillis, boolean tooShort, List<Integer> askedToDump) {
        public Watch {
            askedToDump = List.copyOf(askedToDump);
        }

        /** How long the job is known to have stood still, if it did so all through the watch. */
        public long totalMillis() {
            return stillMillis + millis;
        }
    }

    public static Evidence ofDumps(List<RankTrace> traces, List<ProcessGroup> groups, List<String> notes) {
        return new Evidence(null, List.of(), null, traces, groups, List.of(), notes);
    }

    /** Joins what several nodes saw of one job. */
    public static Evidence merge(List<Evidence> parts) {
        // Each answer of NCCL's covers all nodes, so the best is taken whole.
        NcclCounts nccl = parts.stream()
                .map(Evidence::nccl)
                .filter(Objects::nonNull)
                .max(Comparator.comparing(NcclCounts::advanced).thenComparingInt(NcclCounts::looks))
                .orElse(null);
        return new Evidence(
                mergeWatches(parts.stream()
                        .map(Evidence::watch)
                        .filter(Objects::nonNull)
                        .toList()),
                all(parts, Evidence::processes),
                nccl,
                all(parts, Evidence::traces),
                all(parts, Evidence::groups),
                all(parts, Evidence::stacks),
                all(parts, Evidence::notes).stream().distinct().toList());
    }

    /** The job has stood still only for as long as the node that moved last. */
    private static @Nullable Watch mergeWatches(List<Watch> watches) {
        if (watches.isEmpty()) {
            return null;
        }
        Watch shortest = Collections.min(watches, Comparator.comparingLong(Watch::totalMillis));
        return new Watch(
                watches.stream().mapToInt(Watch::size).max().orElseThrow(),
                shortest.startMillis(),
                shortest.millis(),
                shortest.stillMillis(),
                watches.stream().anyMatch(Watch::tooShort),
                all(watches, Watch::askedToDump));
    }

    private static <P, T> List<T> all(List<P> parts, Function<P, List<T>> items) {
        return parts.stream().flatMap(part -> items.apply(part).stream()).toList();
    }
}
