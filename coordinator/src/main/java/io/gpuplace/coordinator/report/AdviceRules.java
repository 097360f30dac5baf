package io.gpuplace.coordinator.report;

import com.google.errorprone.annotations.FormatMethod;
import io.gpuplace.api.JobReport.Advice;
import io.gpuplace.api.Usage;
import io.gpuplace.api.internal.UsageSum;
import io.gpuplace.coordinator.report.Summaries.Entry;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** What a job's user should change. Each rule is a pure function, and says nothing of what was not measured. */
final class AdviceRules {
    /** A shorter job is mostly its start, so its means are no verdict on it. */
    private static final double MIN_SECONDS_FOR_MEANS = 300;

    private static final double MIN_SECONDS_FOR_PEERS = 60;
    private static final double MIN_IDLE_START_SECONDS = 120;
    private static final double ALWAYS_LONG_START_SECONDS = 900;
    private static final int MAX_NAMED = 4;

    /** Nodes start and end a job some seconds apart. */
    private static final double MAX_SKEW_SECONDS = 30;

    /** A running job's summaries are sent every two minutes. */
    private static final double MAX_AGE_SECONDS = 150;

    private final Facts job;
    private final List<Advice> advice = new ArrayList<>();

    /**
     * @param seconds for how long it has held its GPUs
     * @param cutShort whether it is known to have ended otherwise than by completing
     * @param total over its GPUs, or over its ranks if it is only a step
     */
    record Facts(
            int gpuCount,
            double seconds,
            boolean ended,
            boolean cutShort,
            @Nullable Usage total,
            List<Entry> gpus,
            List<Entry> ranks,
            List<Integer> ranksWithFarCores) {}

    private AdviceRules(Facts job) {
        this.job = job;
    }

    static List<Advice> of(Facts job) {
        var rules = new AdviceRules(job);
        rules.unusedGpus();
        rules.ranksBelowPeers();
        rules.lowUtilization();
        rules.idleStart();
        rules.memory();
        rules.farCores();
        return rules.advice;
    }

    private static boolean wasNeverOpened(Entry entry) {
        return UsageSum.wasNeverOpened(entry.usage());
    }

    /** The GPUs, or else the ranks, that did open a GPU, and were watched for most of the job. */
    private List<Entry> inUse() {
        return (job.gpus().isEmpty() ? job.ranks() : job.gpus())
                .stream()
                        .filter(entry -> isWatched(entry) && !wasNeverOpened(entry))
                        .toList();
    }

    private boolean isWatched(Entry entry) {
        return entry.usage().measuredSeconds() >= job.seconds() / 2;
    }

    /** What it takes to say "never" or "at most". */
    private boolean isWatchedThroughout(Entry entry) {
        double gap = job.seconds() - entry.usage().measuredSeconds();
        return isWatched(entry)
                && gap <= Math.max(job.seconds() / 10, job.ended() ? MAX_SKEW_SECONDS : MAX_AGE_SECONDS);
    }

    private void unusedGpus() {
        List<Entry> unused = job.gpus().stream()
                .filter(gpu -> isWatchedThroughout(gpu) && wasNeverOpened(gpu))
                .toList();
        // A job that has just begun may yet open them, and one that was cut short at its start had no time to.
        boolean starting = job.cutShort() || (!job.ended() && inUse().isEmpty());
        if (unused.isEmpty() || (starting && job.seconds() < MIN_SECONDS_FOR_MEANS)) {
            return;
        }
        int rest = job.gpuCount() - unused.size();
        String verb = job.ended()
                ? (unused.size() == 1 ? "was never used" : "were never used")
                : (unused.size() == 1 ? "has not been used" : "have not been used");
        add(
                "gpus-unused",
                rest > 0
                        ? "%d of its %d GPUs %s: %s. Ask for %d, or start a rank on each with gpuplace run."
                                .formatted(
                                        unused.size(), job.gpuCount(), verb, names(unused, AdviceRules::gpuName), rest)
                        : "%s %s. Check that the program is built for GPUs and finds them, or ask for none."
                                .formatted(unused.size() == 1 ? "Its GPU" : "Its " + unused.size() + " GPUs", verb));
    }

    /** Ranks that wait in a collective spin on their GPUs, so the one that they wait for looks the least busy. */
    private void ranksBelowPeers() {
        List<Entry> sorted = Summaries.byUtilization(peers());
        if (sorted.size() < 2) {
            return;
        }
        double median = sorted.get(sorted.size() / 2).utilization();
        List<Entry> below = sorted.stream()
                .filter(rank -> rank.utilization() <= Math.min(0.75 * median, median - 15))
                .toList();
        if (!below.isEmpty()) {
            add(
                    "rank-below-peers",
                    format(
                            "%s used far less of the GPU than the others: %s, against a median of %.0f%%."
                                    + " The others may have waited for %s. Look at %s input, cores and share of the work.",
                            below.size() == 1 ? "One rank" : below.size() + " ranks",
                            names(
                                    below,
                                    rank -> format(
                                            "rank %d on %s at %.0f%%", rank.rank(), rank.node(), rank.utilization())),
                            median,
                            below.size() == 1 ? "it" : "them",
                            below.size() == 1 ? "its" : "their"));
        }
    }

    /** The ranks that can be compared: measured for about as long, and sharing a GPU if most of them do, and else not. */
    private List<Entry> peers() {
        List<Entry> ranks = job.ranks().stream()
                .filter(rank -> rank.usage().measuredSeconds() >= MIN_SECONDS_FOR_PEERS
                        && !Boolean.TRUE.equals(rank.usage().utilizationOfCard())
                        && !wasNeverOpened(rank))
                .sorted(Comparator.comparingDouble(rank -> rank.usage().measuredSeconds()))
                .toList();
        if (ranks.isEmpty()) {
            return ranks;
        }
        double usual = ranks.get(ranks.size() / 2).usage().measuredSeconds();
        boolean mostShare = 2 * ranks.stream().filter(AdviceRules::shares).count() > ranks.size();
        return ranks.stream()
                .filter(rank ->
                        shares(rank) == mostShare && Math.abs(rank.usage().measuredSeconds() - usual) <= usual / 10)
                .toList();
    }

    private static boolean shares(Entry rank) {
        return Boolean.TRUE.equals(rank.usage().shared());
    }

    private void lowUtilization() {
        var sum = new UsageSum();
        inUse().forEach(entry -> sum.add(entry.usage()));
        Double mean = sum.build().meanUtilizationPercent();
        if (mean != null && mean < 25 && job.seconds() >= MIN_SECONDS_FOR_MEANS) {
            add(
                    "utilization-low",
                    format(
                            "The GPUs that it used worked %.0f%% of the time. Look for slow input or work on the CPU, or"
                                    + " ask for fewer or smaller GPUs.",
                            mean));
        }
    }

    private void idleStart() {
        Usage.Timeline timeline = job.total() == null ? null : job.total().timeline();
        if (timeline == null) {
            return;
        }
        List<@Nullable Integer> points = timeline.utilizationPercent();
        long idle =
                points.stream().takeWhile(point -> point != null && point <= 1).count();
        double seconds = (double) idle * timeline.stepSeconds();
        boolean workedLater = points.stream().anyMatch(point -> point != null && point >= 10);
        if (workedLater
                && seconds >= MIN_IDLE_START_SECONDS
                && seconds >= Math.min(job.seconds() / 10, ALWAYS_LONG_START_SECONDS)) {
            add(
                    "idle-start",
                    format(
                            "Its GPUs were idle for the first %d min, %.0f%% of its time. Prepare data and software in a"
                                    + " job without GPUs.",
                            (long) (seconds / 60), 100 * seconds / job.seconds()));
        }
    }

    private void memory() {
        Predicate<Entry> known = entry ->
                entry.usage().peakMemoryBytes() != null && entry.usage().totalMemoryBytes() != null;
        List<Entry> all = job.gpus().isEmpty() ? job.ranks() : job.gpus();
        Entry fullest = all.stream()
                .filter(known.and(entry -> !wasNeverOpened(entry)))
                .max(Comparator.comparingDouble(AdviceRules::memoryShare))
                .orElse(null);
        if (fullest == null) {
            return;
        }
        String evidence = format(
                "%.1f of %.1f GiB",
                Objects.requireNonNull(fullest.usage().peakMemoryBytes()) / 0x1p30,
                Objects.requireNonNull(fullest.usage().totalMemoryBytes()) / 0x1p30);
        if (memoryShare(fullest) >= 0.95) {
            add(
                    "memory-nearly-full",
                    "Memory was nearly full: " + evidence + " on "
                            + (fullest.uuid().isEmpty() ? "rank " + fullest.rank() : gpuName(fullest))
                            + ". Unless the framework only reserves that, a slightly larger input will fail.");
        } else if (memoryShare(fullest) <= 0.15
                && job.seconds() >= MIN_SECONDS_FOR_MEANS
                && all.stream().allMatch(this::isWatchedThroughout)
                && (job.gpus().isEmpty() || all.size() >= job.gpuCount())) {
            add(
                    "memory-hardly-used",
                    "It used at most " + evidence + " on a GPU. Try larger batches, a smaller GPU or a MIG slice.");
        }
    }

    private static double memoryShare(Entry entry) {
        return (double) Objects.requireNonNull(entry.usage().peakMemoryBytes())
                / Math.max(1, Objects.requireNonNull(entry.usage().totalMemoryBytes()));
    }

    private void farCores() {
        List<Integer> ranks = job.ranksWithFarCores();
        if (!ranks.isEmpty()) {
            add(
                    "cores-far",
                    (ranks.size() == 1 ? "Rank " : "Ranks ") + names(ranks, Object::toString)
                            + " ran on cores far from the GPU, which slows every copy. Start the program with gpuplace"
                            + " run, or ask the scheduler for the GPU's own cores.");
        }
    }

    private static String gpuName(Entry gpu) {
        return gpu.number() == null ? gpu.uuid() : gpu.node() + ":" + gpu.number();
    }

    private static <T> String names(List<T> items, Function<T, String> name) {
        String first =
                String.join(", ", items.stream().limit(MAX_NAMED).map(name).toList());
        return items.size() > MAX_NAMED ? first + " and " + (items.size() - MAX_NAMED) + " more" : first;
    }

    @FormatMethod
    private static String format(String text, Object... values) {
        return String.format(Locale.ROOT, text, values);
    }

    private void add(String code, String message) {
        advice.add(new Advice(code, message));
    }
}
