package io.gpuplace.coordinator.page;

import io.gpuplace.api.Usage;
import io.gpuplace.api.internal.TimelineBuilder;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The timelines of any number of ranks, cut to one screen.
 *
 * <p>A row stands for a range of ranks, and shows the one among them that differs most from the job's median. A mean of
 * the range would hide a slow rank among its neighbours, and a minimum would hide one that works while the others wait.
 *
 * @param measuredRanks how many ranks have a timeline
 * @param ranksPerRow row i stands for the ranks from i times this on
 * @param median of all ranks, at each step
 * @param rows those that have a rank with a timeline, in order
 */
record HeatMap(
        Instant start,
        int stepSeconds,
        int measuredRanks,
        int ranksPerRow,
        List<@Nullable Integer> median,
        List<Row> rows) {
    static final int MAX_ROWS = 128;

    /** What a builder holds for each rank. */
    static final int BYTES_PER_RANK = 250;

    private static final byte UNKNOWN = -1;
    private static final int MAX_OUTLIERS = 5;
    private static final int MIN_PEERS = 3;

    /** A rank stands out if it is this many percentage points from the median, and this many times as far as most are. */
    private static final double OUTLIER_POINTS = 10;

    private static final double OUTLIER_FACTOR = 4;

    /** @param standsOut whether it is one of the few that are furthest from the median, and far */
    record Row(int rank, String node, boolean standsOut, List<@Nullable Integer> percent) {}

    static final class Builder {
        private final Instant start;
        private final Instant end;
        private final int size;
        private final Function<Usage.Timeline, List<@Nullable Integer>> metric;
        private final Usage.Timeline grid;
        private final List<Series> ranks = new ArrayList<>();

        @SuppressWarnings("ArrayRecordComponent") // A byte a point keeps 100,000 ranks within 25 MB.
        private record Series(int rank, String node, byte[] points) {}

        private record Scored(Series series, double distance) {}

        Builder(Instant start, Instant end, int size, Function<Usage.Timeline, List<@Nullable Integer>> metric) {
            this.start = start;
            this.end = end;
            this.size = size;
            this.metric = metric;
            grid = TimelineBuilder.spanning(start, end).build();
        }

        void add(int rank, String node, Usage.Timeline timeline, Instant until) {
            TimelineBuilder resampled = TimelineBuilder.spanning(start, end);
            resampled.add(timeline, until.isBefore(end) ? until : end);
            List<@Nullable Integer> values = metric.apply(resampled.build());
            if (rank < 0 || rank >= size || values.stream().allMatch(Objects::isNull)) {
                return;
            }
            byte[] points = new byte[steps()];
            for (int step = 0; step < points.length; step++) {
                Integer value = step < values.size() ? values.get(step) : null;
                points[step] = value == null ? UNKNOWN : (byte) Math.clamp(value, 0, 100);
            }
            ranks.add(new Series(rank, node, points));
        }

        HeatMap build() {
            byte[] median = new byte[steps()];
            for (int step = 0; step < median.length; step++) {
                median[step] = medianAt(step);
            }
            int ranksPerRow = Math.ceilDiv(size, MAX_ROWS);
            List<Scored> scored = ranks.stream()
                    .map(series -> new Scored(series, distance(series.points(), median)))
                    .sorted(Comparator.comparingDouble(Scored::distance)
                            .reversed()
                            .thenComparingInt(each -> each.series().rank()))
                    .toList();
            double far = scored.size() < MIN_PEERS
                    ? Double.POSITIVE_INFINITY
                    : Math.max(
                            OUTLIER_POINTS,
                            OUTLIER_FACTOR * scored.get(scored.size() / 2).distance());
            Map<Integer, Row> rows = new TreeMap<>();
            for (Scored each : scored) {
                Series series = each.series();
                boolean standsOut = rows.size() < MAX_OUTLIERS && each.distance() >= far;
                rows.computeIfAbsent(
                        series.rank() / ranksPerRow,
                        _ -> new Row(series.rank(), series.node(), standsOut, boxed(series.points())));
            }
            return new HeatMap(
                    start, grid.stepSeconds(), ranks.size(), ranksPerRow, boxed(median), List.copyOf(rows.values()));
        }

        private int steps() {
            return metric.apply(grid).size();
        }

        private byte medianAt(int step) {
            int[] counts = new int[101];
            for (Series series : ranks) {
                if (series.points()[step] != UNKNOWN) {
                    counts[series.points()[step]]++;
                }
            }
            int below = Arrays.stream(counts).sum() / 2;
            for (byte value = 0; value < counts.length; value++) {
                below -= counts[value];
                if (below < 0) {
                    return value;
                }
            }
            return UNKNOWN;
        }

        /** The root of the mean square, by which a short, deep dip counts for more than steady noise. */
        private static double distance(byte[] points, byte[] median) {
            double sum = 0;
            for (int step = 0; step < points.length; step++) {
                int difference = points[step] == UNKNOWN ? 0 : points[step] - median[step];
                sum += difference * difference;
            }
            return Math.sqrt(sum / points.length);
        }

        private static List<@Nullable Integer> boxed(byte[] points) {
            return IntStream.range(0, points.length)
                    .<@Nullable Integer>mapToObj(step -> points[step] == UNKNOWN ? null : Integer.valueOf(points[step]))
                    .toList();
        }
    }
}
