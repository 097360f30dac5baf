package io.gpuplace.monitor.usage;

import io.gpuplace.api.Usage;
import java.util.List;
import java.util.OptionalDouble;
import java.util.function.Function;
import java.util.stream.DoubleStream;
import org.jspecify.annotations.Nullable;

/**
 * What one holder did on one GPU in one interval. The fields are those of {@link Usage}, and null is unknown.
 *
 * @param opened whether it had the GPU open
 */
record GpuShare(
        @Nullable Double busyPercent,
        @Nullable Long memoryBytes,
        @Nullable Long totalBytes,
        @Nullable Double smPercent,
        @Nullable Double tensorPercent,
        @Nullable Double memoryPercent,
        @Nullable Double joules,
        @Nullable Boolean throttled,
        boolean opened,
        boolean shared,
        boolean busyOfCard) {

    /** @param tellsUtilization false for a GPU that gives no such reading, whose mean must stay unknown */
    static GpuShare unused(boolean tellsUtilization, @Nullable Long totalBytes) {
        Double zero = tellsUtilization ? Double.valueOf(0) : null;
        return new GpuShare(zero, 0L, totalBytes, null, null, null, null, null, false, false, false);
    }

    /** The same for a fraction of the time. */
    GpuShare forFraction(double fraction) {
        return new GpuShare(
                busyPercent,
                memoryBytes,
                totalBytes,
                smPercent,
                tensorPercent,
                memoryPercent,
                joules == null ? null : Double.valueOf(joules * fraction),
                throttled,
                opened,
                shared,
                busyOfCard);
    }

    /** The usage of one holder that had these GPUs at once. */
    static Usage usageOf(List<GpuShare> shares, double seconds) {
        Double busy = mean(shares, GpuShare::busyPercent);
        Long memory = whole(sum(shares, GpuShare::memoryBytes));
        boolean tellsThrottling = shares.stream().anyMatch(share -> share.throttled != null);
        double throttled = shares.stream().anyMatch(share -> Boolean.TRUE.equals(share.throttled)) ? seconds : 0;
        return new Usage(
                seconds,
                busy,
                busy,
                memory,
                memory,
                whole(sum(shares, GpuShare::totalBytes)),
                mean(shares, GpuShare::smPercent),
                mean(shares, GpuShare::tensorPercent),
                mean(shares, GpuShare::memoryPercent),
                sum(shares, GpuShare::joules),
                tellsThrottling ? Double.valueOf(throttled) : null,
                null,
                shares.stream().anyMatch(GpuShare::opened) ? 0 : seconds,
                shares.stream().anyMatch(GpuShare::shared),
                shares.stream().anyMatch(GpuShare::busyOfCard),
                null);
    }

    private static @Nullable Double mean(List<GpuShare> shares, Function<GpuShare, @Nullable Number> figure) {
        OptionalDouble mean = known(shares, figure).average();
        return mean.isPresent() ? Double.valueOf(mean.getAsDouble()) : null;
    }

    /** Unknown if any of its parts is. */
    private static @Nullable Double sum(List<GpuShare> shares, Function<GpuShare, @Nullable Number> figure) {
        var known = known(shares, figure).summaryStatistics();
        return known.getCount() == shares.size() ? Double.valueOf(known.getSum()) : null;
    }

    private static DoubleStream known(List<GpuShare> shares, Function<GpuShare, @Nullable Number> figure) {
        return shares.stream().mapMultiToDouble((share, values) -> {
            Number value = figure.apply(share);
            if (value != null) {
                values.accept(value.doubleValue());
            }
        });
    }

    private static @Nullable Long whole(@Nullable Double value) {
        return value == null ? null : Long.valueOf(Math.round(value));
    }
}
