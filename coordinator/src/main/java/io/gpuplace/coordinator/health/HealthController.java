package io.gpuplace.coordinator.health;

import io.gpuplace.api.Health;
import io.gpuplace.coordinator.http.ProblemException;
import io.gpuplace.coordinator.security.NoJobDetails;
import io.gpuplace.coordinator.security.Viewer;
import io.gpuplace.coordinator.store.ChangeFeed;
import io.gpuplace.coordinator.store.DatabaseStatus;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** The cluster's health, and the service's probes. */
@RestController
final class HealthController {
    private final ClusterHealthService cluster;
    private final ChangeFeed feed;
    private final DatabaseStatus databaseStatus;

    record Probe(String status) {}

    HealthController(ClusterHealthService cluster, ChangeFeed feed, DatabaseStatus databaseStatus) {
        this.cluster = cluster;
        this.feed = feed;
        this.databaseStatus = databaseStatus;
    }

    @GetMapping("/api/v1/health")
    Health health(Viewer viewer) {
        feed.refresh();
        return ClusterHealthService.shownTo(viewer, cluster.health(cluster.totals(), 1000));
    }

    /** Says nothing of the database: a restart would not bring that back. */
    @NoJobDetails
    @GetMapping("/livez")
    Probe live() {
        return new Probe("live");
    }

    @NoJobDetails
    @GetMapping("/readyz")
    Probe ready() {
        if (!databaseStatus.isUp()) {
            // Anyone may ask, so the driver's message, which names hosts, stays in the log.
            throw ProblemException.of(
                    503,
                    "the database takes no writes: it is away, or its disk is full. The coordinator's log says which.");
        }
        return new Probe("ready");
    }
}
