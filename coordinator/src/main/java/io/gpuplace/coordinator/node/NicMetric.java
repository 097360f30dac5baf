package io.gpuplace.coordinator.node;

import io.gpuplace.api.NicReading;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The numbers of a NIC's port that are kept at hand, in the units of their Prometheus series. */
public enum NicMetric {
    UP("up", "1 while a port of the compute fabric is active."),
    RATE("rate_bytes_per_second", "The rate at which the port's link has trained."),
    LINK_DOWNS("link_downs_total", "How often the link has gone down."),
    ERRORS("errors_total", "Symbol errors, link integrity errors and buffer overruns.");

    public static final List<NicMetric> ALL = List.of(values());

    private final String series;
    private final String help;

    NicMetric(String name, String help) {
        this.series = "gpuplace_nic_" + name;
        this.help = help;
    }

    public String series() {
        return series;
    }

    public String help() {
        return help;
    }

    /** NaN if unknown. */
    double of(NicReading port) {
        return switch (this) {
            case UP -> port.up() ? 1 : 0;
            case RATE -> orUnknown(port.gigabitsPerSecond()) * 1e9 / Byte.SIZE;
            case LINK_DOWNS -> orUnknown(port.linkDowns());
            case ERRORS -> orUnknown(port.errors());
        };
    }

    private static double orUnknown(@Nullable Number value) {
        return value == null ? Double.NaN : value.doubleValue();
    }
}
