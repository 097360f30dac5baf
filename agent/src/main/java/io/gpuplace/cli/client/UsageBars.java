package io.gpuplace.cli.client;

import io.gpuplace.api.Usage;
import io.gpuplace.api.internal.Series;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Bars and small timelines, of one line each. Null is unknown. */
final class UsageBars {
    private static final int BAR_WIDTH = 20;
    private static final String LEVELS = "▁▂▃▄▅▆▇█";

    private UsageBars() {}

    static @Nullable String bar(@Nullable Double percent) {
        if (percent == null) {
            return null;
        }
        int full = (int) Math.round(percent * BAR_WIDTH / 100);
        return "█".repeat(full) + "░".repeat(BAR_WIDTH - full) + String.format(Locale.ROOT, " %3.0f%%", percent);
    }

    /** A dot stands where nothing was measured. Null if nothing at all was. */
    static @Nullable String sparkline(List<@Nullable Integer> points, int width) {
        var series = new Series(Math.max(1, Math.ceilDiv(points.size(), width)), Usage.Timeline.MAX_POINTS);
        series.extendTo(points.size());
        series.add(0, points.size(), 1, points);
        var line = new StringBuilder();
        for (Integer point : series.points()) {
            line.append(point == null ? '·' : LEVELS.charAt((int) Math.round(point * (LEVELS.length() - 1) / 100.0)));
        }
        return line.chars().allMatch(character -> character == '·') ? null : line.toString();
    }

    static String gibibytes(long bytes) {
        return String.format(Locale.ROOT, "%.1f", bytes / 0x1p30);
    }

    /** With two decimals while they matter. */
    static String hours(double seconds) {
        return String.format(Locale.ROOT, seconds < 36_000 ? "%.2f" : "%,.0f", seconds / 3600);
    }
}
