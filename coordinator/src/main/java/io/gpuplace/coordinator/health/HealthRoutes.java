package io.gpuplace.coordinator.health;

import io.gpuplace.coordinator.http.Problem;
import io.gpuplace.coordinator.http.Replies;
import io.gpuplace.coordinator.store.Availability;
import io.gpuplace.coordinator.store.Replica;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Map;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** The cluster's health, and the service's probes. */
@RestController
final class HealthRoutes {
    private final Census census;
    private final Replica replica;
    private final Availability availability;

    HealthRoutes(Census census, Replica replica, Availability availability) {
        this.census = census;
        this.replica = replica;
        this.availability = availability;
    }

    @GetMapping("/api/v1/health")
    void health(HttpServletRequest request, HttpServletResponse response) throws IOException {
        replica.refresh();
        Replies.json(request, response, census.health());
    }

    /** Says nothing of the database: a restart would not bring that back. */
    @GetMapping("/livez")
    void live(HttpServletRequest request, HttpServletResponse response) throws IOException {
        Replies.json(request, response, Map.of("status", "live"));
    }

    @GetMapping("/readyz")
    void ready(HttpServletRequest request, HttpServletResponse response) throws IOException {
        if (!availability.isUp()) {
            // Anyone may ask, so the driver's words, which name hosts, stay in the log.
            throw Problem.of(
                    503,
                    "the database takes no writes: it is away, or its disk is full. The coordinator's log says which.");
        }
        Replies.json(request, response, Map.of("status", "ready"));
    }
}
