package io.gpuplace.coordinator.job;

import io.gpuplace.api.Allocation;
import io.gpuplace.api.AllocationSummary;
import io.gpuplace.api.JobQuery;
import io.gpuplace.api.Page;
import io.gpuplace.coordinator.http.Validate;
import io.gpuplace.coordinator.security.Viewer;
import java.time.Instant;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

@RestController
final class AllocationController {
    private final AllocationService allocations;

    AllocationController(AllocationService allocations) {
        this.allocations = allocations;
    }

    @GetMapping("/api/v1/allocations")
    Page<AllocationSummary> list(
            @RequestParam @Nullable String state,
            @RequestParam @Nullable String node,
            @RequestParam @Nullable String user,
            @RequestParam @Nullable String id,
            @RequestParam @Nullable String since,
            @RequestParam(defaultValue = "100") int limit,
            @RequestParam @Nullable String cursor,
            Viewer viewer) {
        Instant from = since == null ? null : Validate.parsedTime("since", since, Instant.EPOCH);
        return allocations.list(new JobQuery(state, node, viewer.userFilter(user), id, from), limit, cursor);
    }

    @GetMapping("/api/v1/allocations/{id}")
    Allocation get(
            @PathVariable String id,
            @RequestParam @Nullable Integer attempt,
            @RequestParam @Nullable Long serial,
            Viewer viewer) {
        return allocations.get(viewer, id, attempt, serial);
    }
}
