package io.gpuplace.cli;

import io.gpuplace.api.internal.Durations;
import io.gpuplace.base.Refusal;
import java.time.Duration;
import java.time.Instant;

/** An option whose value is a length of time. */
public final class TimeOption {
    private TimeOption() {}

    /** @throws Refusal unless the value is a time above zero */
    public static Duration parse(String option, String value) {
        return Durations.parse(value)
                .filter(Duration::isPositive)
                .orElseThrow(() -> Refusal.invalid(option, value, Durations.EXPECTED));
    }

    /** The moment that long ago, but not before 1970. */
    public static Instant since(String option, String value) {
        Instant start = Instant.now().minus(parse(option, value));
        return start.isBefore(Instant.EPOCH) ? Instant.EPOCH : start;
    }
}
