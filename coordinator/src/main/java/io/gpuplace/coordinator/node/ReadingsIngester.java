package io.gpuplace.coordinator.node;

import com.github.benmanes.caffeine.cache.Ticker;
import io.gpuplace.api.ReportReply;
import io.gpuplace.api.internal.Readings;
import io.gpuplace.coordinator.http.ProblemException;
import io.gpuplace.coordinator.http.RequestJson;
import io.gpuplace.coordinator.store.ChangeFeed;
import io.gpuplace.coordinator.store.DatabaseStatus;
import java.time.InstantSource;
import org.springframework.stereotype.Service;

/** Takes the readings of a node of which nothing else has changed. They are acknowledged from memory. */
@Service
final class ReadingsIngester {
    private final NodeRegistry registry;
    private final ReadingsRepository repository;
    private final ReportReplies replies;
    private final ChangeFeed feed;
    private final DatabaseStatus databaseStatus;
    private final InstantSource clock;
    private final Ticker ticker;

    ReadingsIngester(
            NodeRegistry registry,
            ReadingsRepository repository,
            ReportReplies replies,
            ChangeFeed feed,
            DatabaseStatus databaseStatus,
            InstantSource clock,
            Ticker ticker) {
        this.registry = registry;
        this.repository = repository;
        this.replies = replies;
        this.feed = feed;
        this.databaseStatus = databaseStatus;
        this.clock = clock;
        this.ticker = ticker;
    }

    ReportReply ingest(String name, byte[] json) {
        Readings readings = RequestJson.parse(json, Readings.class);
        NodeReports.check(readings);
        databaseStatus.require();
        feed.refresh();
        NodeState old = registry.node(name);
        if (old == null
                || old.isSilent()
                || old.metadata().digest() != readings.digest()
                || !old.readings().fits(readings)) {
            throw ProblemException.at(409, "digest", "is not that of a report held of " + name + ". Send a whole one.");
        }
        return readings.sequence() < old.readings().sequence()
                ? replies.toStale(old)
                : replies.toReadings(keep(old, readings));
    }

    NodeState keep(NodeState old, Readings readings) {
        NodeState next = old.with(old.readings().with(readings, clock.instant(), ticker.read()));
        registry.requireRoom(old, next.bytes());
        registry.updateReadings(next);
        repository.saveLater(next.name());
        return next;
    }
}
