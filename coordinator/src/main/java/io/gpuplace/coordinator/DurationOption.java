package io.gpuplace.coordinator;

import io.gpuplace.api.internal.Durations;
import java.time.Duration;

/** Reads an option's length of time, which needs a unit. */
final class DurationOption {
    private DurationOption() {}

    static Duration parse(String option, String text) {
        return Durations.parseWithUnit(text)
                .filter(Duration::isPositive)
                .orElseThrow(() -> new IllegalArgumentException(
                        option + " must be a time such as 1h30m or 90d, not '" + text + "'"));
    }
}
