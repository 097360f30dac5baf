package io.gpuplace.coordinator.diagnosis;

import io.gpuplace.api.Diagnosis;
import io.gpuplace.api.Inspection;
import io.gpuplace.api.Placement;
import io.gpuplace.api.internal.evidence.Evidence;
import io.gpuplace.api.internal.evidence.NodeEvidence;
import io.gpuplace.coordinator.http.BoundedBody;
import io.gpuplace.coordinator.http.ProblemException;
import io.gpuplace.coordinator.http.RequestJson;
import io.gpuplace.coordinator.http.RequestMemory;
import io.gpuplace.coordinator.http.Validate;
import io.gpuplace.coordinator.job.InspectionRepository;
import io.gpuplace.coordinator.job.JobCache;
import io.gpuplace.coordinator.job.RunningJobRepository;
import io.gpuplace.coordinator.job.StoredJob;
import io.gpuplace.coordinator.node.NodeRegistry;
import io.gpuplace.coordinator.node.NodeState;
import io.gpuplace.coordinator.security.Caller;
import io.gpuplace.coordinator.security.Ownership;
import io.gpuplace.coordinator.security.Viewer;
import io.gpuplace.coordinator.store.WriteQueue;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.security.core.annotation.AuthenticationPrincipal;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;

/** A user asks for a look at their job, the agents hear of it in the reply to their next report, and each sends what it saw. */
@RestController
final class InspectionController {
    private static final String INSPECTION = "/api/v1/jobs/{id}/inspection";
    private static final long MIN_MILLIS = 1000;
    private static final long MAX_MILLIS = 60_000;

    /** Roughly what a rank's row and its evidence take of the heap while the job is judged. */
    private static final long BYTES_PER_RANK = 2000;

    private final JobCache cache;
    private final RunningJobRepository jobs;
    private final InspectionRepository inspections;
    private final EvidenceRepository evidence;
    private final JobJudge judge;
    private final NodeRegistry registry;
    private final WriteQueue writes;

    InspectionController(
            JobCache cache,
            RunningJobRepository jobs,
            InspectionRepository inspections,
            EvidenceRepository evidence,
            JobJudge judge,
            NodeRegistry registry,
            WriteQueue writes) {
        this.cache = cache;
        this.jobs = jobs;
        this.inspections = inspections;
        this.evidence = evidence;
        this.judge = judge;
        this.registry = registry;
        this.writes = writes;
    }

    /** Only the job's user or an administrator may ask, since the agents then speak to the job's NCCL. */
    @PutMapping(INSPECTION)
    Inspection begin(
            @PathVariable String id,
            @RequestParam @Nullable Integer attempt,
            @RequestParam(defaultValue = "10000") long millis,
            @AuthenticationPrincipal Caller caller,
            Viewer viewer) {
        Validate.between("millis", millis, MIN_MILLIS, MAX_MILLIS);
        StoredJob job = cache.job(viewer, id, attempt);
        if (!caller.role().equals("admin")
                && (caller.name() == null || !caller.name().equals(job.user()))) {
            throw ProblemException.at(
                    403,
                    "id",
                    "only a job's own user or an admin token may have it inspected, and this " + caller.role()
                            + " token names " + Objects.requireNonNullElse(caller.name(), "nobody, like root's login"));
        }
        if (!job.state().equals(Placement.RUNNING)) {
            throw ProblemException.at(
                    409, "id", "job " + id + " is " + job.state() + ", and only a running one can be inspected");
        }
        InspectionRepository.Request request = inspections.latest(job);
        if (request == null || isOver(job, request)) {
            List<NodeState> nodes = jobs.nodes(job).entrySet().stream()
                    .filter(Map.Entry::getValue)
                    .map(watched -> registry.node(watched.getKey()))
                    .filter(Objects::nonNull)
                    .toList();
            long interval = nodes.stream()
                    .mapToLong(node -> node.inventory().intervalMillis())
                    .max()
                    .orElse(0);
            request = writes.call(transaction -> inspections.begin(transaction, job, nodes.size(), millis, interval));
        }
        return new Inspection(request.id(), request.nodes(), answered(job, request), null);
    }

    @GetMapping(INSPECTION)
    Inspection latest(
            @PathVariable String id, @RequestParam @Nullable Integer attempt, Viewer viewer, RequestMemory memory) {
        StoredJob job = cache.job(viewer, id, attempt);
        InspectionRepository.Request request = inspections.latest(job);
        if (request == null) {
            throw ProblemException.notFound("job " + id + " has not been inspected lately");
        }
        Diagnosis diagnosis = null;
        if (isOver(job, request)) {
            memory.reserve(BYTES_PER_RANK * job.size());
            diagnosis = judge.judge(job, request.id()).diagnosis();
        }
        return new Inspection(request.id(), request.nodes(), answered(job, request), diagnosis);
    }

    /** The body is a {@link NodeEvidence}. One about a job that has ended there, or that comes too late, is dropped. */
    @PutMapping("/api/v1/nodes/{name}/evidence")
    @ResponseStatus(HttpStatus.NO_CONTENT)
    void receive(
            @PathVariable String name,
            @AuthenticationPrincipal Caller caller,
            @BoundedBody(maxBytes = NodeEvidence.MAX_BYTES) byte[] json) {
        Validate.id("name", name);
        Ownership.requireNode(caller, name);
        NodeEvidence sent = RequestJson.parse(json, NodeEvidence.class);
        Evidence seen = sent.evidence();
        if (seen != null) {
            Validate.present("evidence.watch", seen.watch());
        }
        StoredJob job =
                jobs.findOn(name, sent.job(), sent.launch(), sent.user()).orElse(null);
        InspectionRepository.Request request = job == null ? null : inspections.latest(job);
        if (job != null
                && (sent.inspection() == NodeEvidence.UNASKED
                        || (request != null && request.id() == sent.inspection()))) {
            writes.run(transaction ->
                    evidence.save(transaction, sent.inspection(), job, name, sent.evidence() != null, json));
        }
    }

    private boolean isOver(StoredJob job, InspectionRepository.Request request) {
        return !inspections.isOpen(job) || answered(job, request) >= request.nodes();
    }

    private int answered(StoredJob job, InspectionRepository.Request request) {
        return evidence.senders(request.id(), job).size();
    }
}
