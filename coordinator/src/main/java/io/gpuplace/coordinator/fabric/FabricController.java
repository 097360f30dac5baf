package io.gpuplace.coordinator.fabric;

import io.gpuplace.api.Fabric;
import io.gpuplace.api.FabricAudit;
import io.gpuplace.api.Json;
import io.gpuplace.api.Limits;
import io.gpuplace.api.internal.fabric.NodeNames;
import io.gpuplace.coordinator.http.BoundedBody;
import io.gpuplace.coordinator.http.ProblemException;
import io.gpuplace.coordinator.http.RequestJson;
import io.gpuplace.coordinator.http.Validate;
import io.gpuplace.coordinator.job.JobCache;
import io.gpuplace.coordinator.security.NoJobDetails;
import io.gpuplace.coordinator.security.Viewer;
import io.gpuplace.coordinator.store.WriteQueue;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;

@RestController
final class FabricController {
    /** A block's name may have its topology's in front. */
    private static final int MAX_NAME = 2 * Limits.NAME_LENGTH + 1;

    private final FabricService service;
    private final FabricRepository repository;
    private final JobCache jobs;
    private final WriteQueue writes;

    FabricController(FabricService service, FabricRepository repository, JobCache jobs, WriteQueue writes) {
        this.service = service;
        this.repository = repository;
        this.jobs = jobs;
        this.writes = writes;
    }

    @GetMapping("/api/v1/fabric")
    @NoJobDetails
    Fabric get() {
        return service.fabric();
    }

    /** What agents report is theirs to say, so it is not taken from here. */
    @PutMapping("/api/v1/fabric")
    @ResponseStatus(HttpStatus.NO_CONTENT)
    void put(@BoundedBody(maxBytes = Fabric.MAX_BYTES) byte[] body) {
        Fabric fabric = RequestJson.parse(body, Fabric.class).withReported(List.of());
        validate(fabric);
        byte[] json = Json.bytes(fabric);
        writes.run(transaction -> repository.save(transaction, json));
    }

    @GetMapping("/api/v1/jobs/{id}/fabric")
    FabricAudit audit(Viewer viewer, @PathVariable String id, @RequestParam @Nullable Integer attempt) {
        return service.audit(jobs.job(viewer, id, attempt));
    }

    private static void validate(Fabric fabric) {
        Map<String, Integer> levels = new HashMap<>();
        Validate.each("switches", fabric.switches(), 0, each -> {
            name(each.name());
            Validate.between("level", each.level(), 0, Fabric.MAX_LEVEL);
            if (levels.put(each.name(), each.level()) != null) {
                throw ProblemException.invalid("name", "is another switch's too");
            }
            each.nodes().forEach(node -> host("nodes", node));
            Validate.each("adapters", each.adapters(), 0, adapter -> {
                Validate.name("guid", adapter.guid());
                host("node", adapter.node());
            });
        });
        Validate.each("switches", fabric.switches(), 0, each -> {
            if (each.switches().stream()
                    .anyMatch(name -> levels.getOrDefault(name, Integer.MAX_VALUE) > each.level())) {
                throw ProblemException.invalid("switches", "must name switches of its own level or a lower one");
            }
        });
        Validate.each("domains", fabric.domains(), 0, domain -> {
            name(domain.name());
            domain.nodes().forEach(node -> host("nodes", node));
        });
    }

    private static void name(String name) {
        Validate.present("name", name);
        Validate.line("name", name, MAX_NAME);
    }

    private static void host(String field, @Nullable String name) {
        if (name != null && !NodeNames.isHostName(name)) {
            throw ProblemException.invalid(field, "must hold only host names");
        }
    }
}
