package io.gpuplace.systemtest.soak.checker;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Holds each job's report to its ranks' own account, and the sums to the reports. Lengths of time are in milliseconds. */
final class GpuTime {
    private final Faults faults;
    private final Verdict verdict;
    private long held;
    private long measured;
    private int watched;

    private GpuTime(Faults faults, Verdict verdict) {
        this.faults = faults;
        this.verdict = verdict;
    }

    static void check(History history, Faults faults, Verdict verdict) {
        GpuTime time = new GpuTime(faults, verdict);
        Map<String, Entry> records = history.byId("record");
        Map<String, List<Long>> summed = new HashMap<>();
        for (Entry sum : history.all("sum")) {
            time.checkSum(sum, history.all("sum"));
            sum.parts("items").stream()
                    .filter(item -> sum.text("by").equals("job") && !item.flag("other"))
                    .forEach(item -> summed.computeIfAbsent(item.text("name"), _ -> new ArrayList<>())
                            .add(item.number("held")));
        }
        int jobs = 0;
        for (Entry launch : history.all("launch")) {
            Entry record = records.get(launch.text("id"));
            if (record != null && launch.parts("holds").size() == launch.number("ranks") && !faults.skewed(launch)) {
                jobs++;
                time.checkJob(launch, record, summed.getOrDefault(launch.text("id"), List.of(0L)));
            }
        }
        verdict.evidence(
                Promise.TRUE_GPU_TIME,
                jobs,
                "%d jobs held %d GPU-seconds, of which %d were measured; %d had to be measured throughout."
                        .formatted(jobs, time.held / 1000, time.measured / 1000, time.watched));
    }

    private void checkSum(Entry sum, List<Entry> all) {
        String name = "the sum of " + sum.text("cluster") + " by " + sum.text("by");
        List<Entry> items = sum.parts("items");
        long total = sum.number("total");
        requireWithin(
                name + ", item by item,",
                items.stream().mapToLong(item -> item.number("held")).sum(),
                total - items.size(),
                total + items.size());
        all.stream()
                .filter(other -> other.text("cluster").equals(sum.text("cluster")))
                .limit(1)
                .forEach(first -> requireWithin(name, total, first.number("total"), first.number("total")));
    }

    private void checkJob(Entry launch, Entry record, List<Long> summed) {
        String id = launch.text("id");
        List<Entry> holds = launch.parts("holds");
        int gpus = holds.stream().mapToInt(hold -> hold.texts("gpus").size()).sum();
        long own = holds.stream()
                .mapToLong(hold -> hold.texts("gpus").size() * lengthOf(hold))
                .sum();
        boolean estimated = record.flag("estimated");
        long longest = faults.latestEnd(launch, estimated) - launch.began();
        long reported = record.number("held");
        requireWithin(id + "'s time held", reported, estimated ? 0 : own, gpus * longest);
        if (summed.size() != 1 || Math.abs(summed.getFirst() - reported) > 1) {
            verdict.breach(
                    Promise.TRUE_GPU_TIME, id + " held " + reported + " by its report, and " + summed + " in the sums");
        }

        Map<String, String> lengths = record.fields("measured");
        boolean throughout = !estimated && wasWatched(launch);
        long onGpus = 0;
        for (Entry hold : holds) {
            long least = throughout ? lengthOf(hold) : 0;
            String rank = "rank " + hold.text("rank");
            requireWithin(
                    id + "'s time measured of " + rank,
                    Long.parseLong(lengths.getOrDefault(rank, "0")),
                    least,
                    longest);
            for (String gpu : hold.texts("gpus")) {
                long length = Long.parseLong(lengths.getOrDefault(gpu, "0"));
                requireWithin(id + "'s time measured on " + gpu, length, least, longest);
                onGpus += length;
            }
        }
        lengths.keySet().stream()
                .filter(part -> !part.startsWith("rank ")
                        && holds.stream().noneMatch(hold -> hold.texts("gpus").contains(part)))
                .forEach(gpu ->
                        verdict.breach(Promise.TRUE_GPU_TIME, id + " was measured on " + gpu + ", which it never had"));
        requireWithin(
                id + "'s time used and idle",
                record.number("used"),
                Math.min(onGpus, reported),
                Math.min(onGpus, reported));
        held += reported;
        measured += onGpus;
        watched += throughout ? 1 : 0;
    }

    /** Whether an agent that keeps summaries could read all of the launch's GPUs, all the time. */
    private boolean wasWatched(Entry launch) {
        return !launch.flag("released")
                && faults.wasSampled(launch)
                && !faults.overlaps("fill-disk", launch, launch.began(), launch.at());
    }

    private static long lengthOf(Entry hold) {
        return hold.number("until") - hold.number("from");
    }

    private void requireWithin(String what, long length, long least, long most) {
        if (length < least - Records.ROUNDING || length > most + Records.ROUNDING) {
            verdict.breach(Promise.TRUE_GPU_TIME, "%s is %d, outside %d to %d".formatted(what, length, least, most));
        }
    }
}
