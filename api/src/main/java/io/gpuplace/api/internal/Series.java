package io.gpuplace.api.internal;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The mean of a percentage in each of a bounded number of equal steps of time. When time runs past the last, the steps double
 * in length. Times are seconds from the series' start.
 */
public final class Series {
    private final int maxPoints;
    private int step;
    private float[] sums = new float[0];
    private float[] weights = new float[0];

    /** @param maxPoints an even number */
    public Series(int stepSeconds, int maxPoints) {
        step = stepSeconds;
        this.maxPoints = maxPoints;
    }

    public int stepSeconds() {
        return step;
    }

    /** Notes that the value held between two times. What lies before the start is left out. */
    public void add(double from, double to, double value) {
        extendTo(to);
        for (int point = (int) Math.max(0, from / step); point < sums.length && (double) point * step < to; point++) {
            double seconds = Math.min(to, (point + 1.0) * step) - Math.max(from, (double) point * step);
            sums[point] += (float) (seconds * value);
            weights[point] += (float) seconds;
        }
    }

    /** Adds the points of another series, which lasted from {@code start} to {@code end}. */
    public void add(double start, double end, int stepSeconds, List<@Nullable Integer> points) {
        for (int point = 0; point < points.size(); point++) {
            Integer value = points.get(point);
            double from = start + (double) point * stepSeconds;
            if (value != null && from < end) {
                add(from, Math.min(end, from + stepSeconds), value);
            }
        }
    }

    /** Makes it reach that time, with points that are unknown. */
    public void extendTo(double time) {
        while (time > (double) step * maxPoints) {
            step = Math.multiplyExact(step, 2);
            sums = halved(sums);
            weights = halved(weights);
        }
        int length = (int) Math.ceil(time / step);
        if (length > sums.length) {
            sums = Arrays.copyOf(sums, length);
            weights = Arrays.copyOf(weights, length);
        }
    }

    private static float[] halved(float[] values) {
        float[] pairs = new float[(values.length + 1) / 2];
        for (int i = 0; i < values.length; i++) {
            pairs[i / 2] += values[i];
        }
        return pairs;
    }

    /** Null where nothing was added. */
    public List<@Nullable Integer> points() {
        List<@Nullable Integer> points = new ArrayList<>();
        for (int point = 0; point < sums.length; point++) {
            points.add(weights[point] > 0 ? Integer.valueOf(Math.round(sums[point] / weights[point])) : null);
        }
        return points;
    }
}
