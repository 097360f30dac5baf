package io.gpuplace.monitor.usage;

import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** A stretch of time, which is empty if it does not end after it starts. */
record Span(Instant from, Instant to) {

    /** @param end null if there is none yet */
    Span within(Instant start, @Nullable Instant end) {
        return new Span(start.isAfter(from) ? start : from, end != null && end.isBefore(to) ? end : to);
    }

    double seconds() {
        return Duration.between(from, to).toMillis() / 1000.0;
    }

    boolean isEmpty() {
        return seconds() <= 0;
    }
}
