package io.gpuplace.coordinator.store;

import com.github.benmanes.caffeine.cache.Ticker;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;

/** Whether writes work, and since when. Logs each change once. */
@Component
public final class DatabaseStatus {
    private static final Logger LOG = LoggerFactory.getLogger(DatabaseStatus.class);

    /** A longer gap between two heartbeats means that the process itself was suspended. */
    private static final long MAX_GAP_NANOS = Duration.ofSeconds(2).toNanos();

    private final Ticker ticker;
    private final AtomicLong reportsTurnedAway = new AtomicLong();
    private volatile long heartbeatAt = System.nanoTime();
    private volatile @Nullable String failure;
    private volatile long sinceTicks;
    private volatile long overloadedAtTicks;

    DatabaseStatus(Ticker ticker) {
        this.ticker = ticker;
        sinceTicks = ticker.read();
        overloadedAtTicks = sinceTicks;
    }

    /** Throws if a write would fail. */
    public void require() {
        String reason = failure;
        if (reason != null) {
            throw new DatabaseException(reason, null);
        }
    }

    public boolean isUp() {
        return failure == null;
    }

    /** The start of the unbroken time in which this replica could take writes. */
    public long upSinceTicks() {
        heartbeat();
        return isUp() ? sinceTicks : ticker.read();
    }

    /** The same, but no earlier than the last overload: a node whose reports were turned away is not silent. */
    public long takesReportsSinceTicks() {
        long upSince = upSinceTicks();
        long overloadedAt = overloadedAtTicks;
        return overloadedAt - upSince > 0 ? overloadedAt : upSince;
    }

    public void turnedReportAway() {
        reportsTurnedAway.incrementAndGet();
        noteOverload();
    }

    /** Notes that this replica or another has just turned reports away. */
    public void noteOverload() {
        overloadedAtTicks = ticker.read();
    }

    public long reportsTurnedAway() {
        return reportsTurnedAway.get();
    }

    /** Notes that this replica can take writes only from now on: after a start, an outage or a suspension. */
    void resumed() {
        sinceTicks = ticker.read();
        heartbeatAt = System.nanoTime();
    }

    @Scheduled(fixedDelay = 250)
    synchronized void heartbeat() {
        if (System.nanoTime() - heartbeatAt > MAX_GAP_NANOS) {
            resumed();
        }
        heartbeatAt = System.nanoTime();
    }

    synchronized void failed(DatabaseException cause) {
        if (failure == null) {
            LOG.error("Refusing writes until this passes: {}", cause.getMessage());
        }
        failure = cause.getMessage();
    }

    synchronized void recovered() {
        if (failure != null) {
            LOG.info("The database takes writes again");
            resumed();
            // Only now can the other replicas be told of the reports that were refused meanwhile.
            turnedReportAway();
            failure = null;
        }
    }
}
