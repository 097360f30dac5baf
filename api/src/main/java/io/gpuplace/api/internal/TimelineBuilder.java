package io.gpuplace.api.internal;

import io.gpuplace.api.Usage;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** Folds samples, or other timelines, into one timeline. Where they overlap, it has their mean. */
public final class TimelineBuilder {
    /** Keeps the steps' length within an int, whatever a clock or a sender says. */
    private static final double MAX_SECONDS = 1e9;

    private final Instant start;
    private final Series utilization;
    private final Series memory;

    public TimelineBuilder(Instant start, int stepSeconds) {
        this.start = start;
        utilization = new Series(stepSeconds, Usage.Timeline.MAX_POINTS);
        memory = new Series(stepSeconds, Usage.Timeline.MAX_POINTS);
    }

    /** One whose points just cover that span, so that all which are made for it have the same steps. */
    public static TimelineBuilder spanning(Instant start, Instant end) {
        double seconds = seconds(start, end);
        var builder = new TimelineBuilder(start, (int) Math.max(1, Math.ceil(seconds / Usage.Timeline.MAX_POINTS)));
        builder.extendTo(seconds);
        return builder;
    }

    public void add(Instant from, Instant to, @Nullable Double utilizationPercent, @Nullable Double memoryPercent) {
        extendTo(seconds(start, to));
        if (utilizationPercent != null) {
            utilization.add(seconds(start, from), seconds(start, to), utilizationPercent);
        }
        if (memoryPercent != null) {
            memory.add(seconds(start, from), seconds(start, to), memoryPercent);
        }
    }

    /** Adds what the other has up to that time. */
    public void add(Usage.Timeline other, Instant until) {
        double from = seconds(start, other.start());
        int points = Math.max(
                other.utilizationPercent().size(), other.memoryPercent().size());
        double to = Math.min(seconds(start, until), from + (double) points * other.stepSeconds());
        extendTo(to);
        utilization.add(from, to, other.stepSeconds(), other.utilizationPercent());
        memory.add(from, to, other.stepSeconds(), other.memoryPercent());
    }

    private void extendTo(double seconds) {
        utilization.extendTo(seconds);
        memory.extendTo(seconds);
    }

    public Usage.Timeline build() {
        return new Usage.Timeline(start, utilization.stepSeconds(), utilization.points(), memory.points());
    }

    private static double seconds(Instant from, Instant to) {
        return Math.clamp(Duration.between(from, to).toMillis() / 1000.0, -MAX_SECONDS, MAX_SECONDS);
    }
}
