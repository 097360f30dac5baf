package io.gpuplace.coordinator;

import io.gpuplace.api.PartUsage;
import io.gpuplace.api.Usage;
import io.gpuplace.api.internal.TimelineBuilder;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;

/** Summaries to start from, of GPUs with 80 GiB. */
public final class Usages {
    private Usages() {}

    /** At 0% it has had no GPU open. */
    public static Usage steady(Instant start, int seconds, double percent, double gibibytes) {
        var timeline = new TimelineBuilder(start, 10);
        timeline.add(start, start.plusSeconds(seconds), percent, 100 * gibibytes / 80);
        long bytes = (long) (gibibytes * (1L << 30));
        return new Usage(
                seconds,
                percent,
                percent,
                bytes,
                bytes,
                80L << 30,
                percent / 2,
                null,
                null,
                100.0 * seconds,
                0.0,
                null,
                percent == 0 ? seconds : 0.0,
                null,
                null,
                timeline.build());
    }

    /** Of a node's GPUs in order, each with one rank. */
    static PartUsage part(String node, int firstRank, Instant start, int seconds, double... percents) {
        return new PartUsage(
                seconds / 10,
                start.plusSeconds(seconds),
                IntStream.range(0, percents.length)
                        .mapToObj(i -> new PartUsage.OfRank(firstRank + i, steady(start, seconds, percents[i], 40)))
                        .toList(),
                IntStream.range(0, percents.length)
                        .mapToObj(i -> new PartUsage.OfGpu(node + "-" + i, i, steady(start, seconds, percents[i], 40)))
                        .toList());
    }

    static PartUsage onlyGpus(PartUsage part) {
        return new PartUsage(part.samples(), part.until(), List.of(), part.gpus());
    }

    static PartUsage onlyRanks(PartUsage part) {
        return new PartUsage(part.samples(), part.until(), part.ranks(), List.of());
    }
}
