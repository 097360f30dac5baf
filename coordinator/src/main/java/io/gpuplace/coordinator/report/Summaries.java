package io.gpuplace.coordinator.report;

import io.gpuplace.api.JobReport;
import io.gpuplace.api.PartUsage;
import io.gpuplace.api.Usage;
import io.gpuplace.api.internal.TimelineBuilder;
import io.gpuplace.api.internal.UsageSum;
import io.gpuplace.coordinator.job.UsageRepository.OfNode;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The summaries of all ranks of a step, or of all GPUs of an allocation, and what follows from them together. */
final class Summaries {
    private final List<Entry> entries = new ArrayList<>();
    private final UsageSum total = new UsageSum();
    private final TimelineBuilder timeline;
    private final Instant start;
    private final Instant end;
    private @Nullable Instant until;

    /**
     * One rank or GPU.
     *
     * @param uuid empty for a rank
     * @param number the rank, or the GPU's index if that is known
     */
    record Entry(String node, String uuid, @Nullable Integer number, Usage usage) {
        int rank() {
            return Objects.requireNonNull(number);
        }

        /** Only for one of {@link #byUtilization}. */
        double utilization() {
            return Objects.requireNonNull(usage.meanUtilizationPercent());
        }
    }

    /** The time of one GPU in several steps. */
    private final class GpuSum {
        private final UsageSum sum = new UsageSum();
        private final TimelineBuilder points = TimelineBuilder.spanning(start, end);
        private @Nullable Integer index;
    }

    private Summaries(Instant start, Instant end) {
        this.start = start;
        this.end = end;
        timeline = TimelineBuilder.spanning(start, end);
    }

    /** @param timelines whether to keep that of each */
    static Summaries ofRanks(Iterable<OfNode> parts, Instant start, Instant end, boolean timelines) {
        var ranks = new Summaries(start, end);
        for (OfNode part : parts) {
            for (PartUsage.OfRank rank : part.usage().ranks()) {
                ranks.count(rank.usage(), part.usage().until());
                ranks.entries.add(new Entry(
                        part.node(),
                        "",
                        rank.rank(),
                        timelines ? rank.usage() : rank.usage().withTimeline(null)));
            }
        }
        return ranks;
    }

    /** @param parts by node */
    static Summaries ofGpus(Iterable<OfNode> parts, Instant start, Instant end, boolean timelines) {
        var gpus = new Summaries(start, end);
        Map<String, GpuSum> ofNode = new LinkedHashMap<>();
        String node = "";
        for (OfNode part : parts) {
            if (!part.node().equals(node)) {
                gpus.moveToEntries(node, ofNode, timelines);
                node = part.node();
            }
            for (PartUsage.OfGpu gpu : part.usage().gpus()) {
                gpus.count(gpu.usage(), part.usage().until());
                GpuSum known = ofNode.computeIfAbsent(gpu.uuid(), _ -> gpus.new GpuSum());
                known.sum.add(gpu.usage());
                known.index = gpu.index();
                if (timelines) {
                    gpus.addPoints(known.points, gpu.usage(), part.usage().until());
                }
            }
        }
        gpus.moveToEntries(node, ofNode, timelines);
        return gpus;
    }

    private void moveToEntries(String node, Map<String, GpuSum> gpus, boolean timelines) {
        gpus.forEach((uuid, gpu) -> entries.add(
                new Entry(node, uuid, gpu.index, gpu.sum.build().withTimeline(timelines ? gpu.points.build() : null))));
        gpus.clear();
    }

    private void count(Usage usage, Instant sampled) {
        total.add(usage);
        addPoints(timeline, usage, sampled);
        until = until == null || sampled.isAfter(until) ? sampled : until;
    }

    /** A node's clock may run ahead, which must not stretch the timeline. */
    private void addPoints(TimelineBuilder builder, Usage usage, Instant sampled) {
        if (usage.timeline() != null) {
            builder.add(usage.timeline(), sampled.isAfter(end) ? end : sampled);
        }
    }

    List<Entry> entries() {
        return entries;
    }

    /** Null if nothing has been measured. */
    @Nullable
    Usage total() {
        return total.isEmpty() ? null : total.build().withTimeline(timeline.build());
    }

    @Nullable
    Instant until() {
        return until;
    }

    /** Those whose utilisation is known, the least busy first. */
    static List<Entry> byUtilization(List<Entry> entries) {
        return entries.stream()
                .filter(entry -> entry.usage().meanUtilizationPercent() != null)
                .sorted(Comparator.comparingDouble(Entry::utilization))
                .toList();
    }

    JobReport.@Nullable Spread spread() {
        List<Entry> sorted = byUtilization(entries);
        Function<Double, Double> at = share ->
                sorted.get((int) Math.round(share * (sorted.size() - 1))).utilization();
        return sorted.isEmpty()
                ? null
                : new JobReport.Spread(
                        sorted.size(), at.apply(0.0), at.apply(0.25), at.apply(0.5), at.apply(0.75), at.apply(1.0));
    }

    /** At most so many: the least and the most busy. */
    List<Entry> extremes(int limit) {
        List<Entry> sorted = byUtilization(entries);
        if (sorted.size() <= limit) {
            return Stream.concat(
                            sorted.stream(),
                            entries.stream().filter(entry -> entry.usage().meanUtilizationPercent() == null))
                    .limit(limit)
                    .toList();
        }
        return Stream.concat(
                        sorted.stream().limit(limit - limit / 2),
                        sorted.reversed().stream().limit(limit / 2))
                .toList();
    }
}
