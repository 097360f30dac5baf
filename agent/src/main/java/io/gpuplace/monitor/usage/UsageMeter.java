package io.gpuplace.monitor.usage;

import io.gpuplace.api.Usage;
import io.gpuplace.api.internal.TimelineBuilder;
import io.gpuplace.api.internal.UsageSum;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The summary of one rank, or of one job on one GPU. */
final class UsageMeter {
    private final UsageSum sum = new UsageSum();
    private final TimelineBuilder timeline;

    /** The process whose CPU time is counted; 0 before the first sample of this run of the agent. */
    private int pid;

    private double cpuSecondsOfPid;

    UsageMeter(Instant start, int stepSeconds) {
        timeline = new TimelineBuilder(start, stepSeconds);
    }

    /** Goes on from what an earlier run of the agent had by then. */
    static UsageMeter resume(Usage earlier, Instant until) {
        Usage.Timeline points = earlier.timeline();
        var meter = points == null
                ? new UsageMeter(until, 1)
                : new UsageMeter(points.start(), Math.max(1, points.stepSeconds()));
        meter.sum.add(earlier);
        meter.cpuSecondsOfPid = Objects.requireNonNullElse(earlier.cpuSeconds(), 0.0);
        if (points != null) {
            meter.timeline.add(points, until);
        }
        return meter;
    }

    void add(Span span, List<GpuShare> shares) {
        Usage usage = GpuShare.usageOf(shares, span.seconds());
        sum.add(usage);
        timeline.add(span.from(), span.to(), usage.meanUtilizationPercent(), memoryPercent(usage));
    }

    private static @Nullable Double memoryPercent(Usage usage) {
        Long used = usage.meanMemoryBytes();
        Long total = usage.totalMemoryBytes();
        if (used != null && used == 0) {
            return 0.0;
        }
        return used == null || total == null ? null : Double.valueOf(Math.min(100, 100.0 * used / total));
    }

    /** @param seconds all that the process has used. A rank that is started again has another. */
    void countCpu(int process, double seconds) {
        double counted = pid == 0 || pid == process ? cpuSecondsOfPid : 0;
        sum.addCpuSeconds(Math.max(0, seconds - counted));
        cpuSecondsOfPid = Math.max(counted, seconds);
        pid = process;
    }

    Usage summary(boolean withTimeline) {
        return sum.build().withTimeline(withTimeline ? timeline.build() : null);
    }
}
