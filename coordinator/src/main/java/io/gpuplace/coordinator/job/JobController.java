package io.gpuplace.coordinator.job;

import io.gpuplace.api.JobQuery;
import io.gpuplace.api.JobSummary;
import io.gpuplace.api.Limits;
import io.gpuplace.api.Page;
import io.gpuplace.api.Placement;
import io.gpuplace.api.Rank;
import io.gpuplace.api.RankFaults;
import io.gpuplace.coordinator.http.BoundedBody;
import io.gpuplace.coordinator.http.ProblemException;
import io.gpuplace.coordinator.http.Validate;
import io.gpuplace.coordinator.security.Caller;
import io.gpuplace.coordinator.security.Ownership;
import io.gpuplace.coordinator.security.Viewer;
import io.gpuplace.coordinator.store.WriteQueue;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.security.core.annotation.AuthenticationPrincipal;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

@RestController
final class JobController {
    static final String RANK = "/api/v1/jobs/{id}/ranks/{rank}";

    private final JobSearchRepository jobs;
    private final JobCache cache;
    private final RankFaultFinder faults;
    private final JobWriter jobWriter;
    private final WriteQueue writes;

    JobController(
            JobSearchRepository jobs, JobCache cache, RankFaultFinder faults, JobWriter jobWriter, WriteQueue writes) {
        this.jobs = jobs;
        this.cache = cache;
        this.faults = faults;
        this.jobWriter = jobWriter;
        this.writes = writes;
    }

    @GetMapping("/api/v1/jobs")
    Page<JobSummary> list(
            @RequestParam @Nullable String state,
            @RequestParam @Nullable String node,
            @RequestParam @Nullable String user,
            @RequestParam @Nullable String id,
            @RequestParam @Nullable String since,
            @RequestParam(defaultValue = "100") int limit,
            @RequestParam @Nullable String cursor,
            Viewer viewer) {
        Instant from = since == null ? null : Validate.parsedTime("since", since, Instant.EPOCH);
        String owner = viewer.userFilter(user);
        long before = JobValidator.checkList(new JobQuery(state, node, owner, id, from), limit, cursor);
        List<StoredJob> found = jobs.list(new JobQuery(state, node, owner, id, from), before, limit + 1);
        String ownId = found.isEmpty() && id != null ? cache.ownIdOf(viewer, id) : null;
        if (ownId != null) {
            found = jobs.list(new JobQuery(state, node, owner, ownId, from), before, limit + 1);
        }
        String next = found.size() > limit ? Long.toString(found.get(limit - 1).pk()) : null;
        return new Page<>(found.stream().limit(limit).map(StoredJob::summary).toList(), next);
    }

    /** Returns the JSON of a {@link Rank}. */
    @GetMapping(RANK)
    byte[] rank(
            @PathVariable String id, @PathVariable int rank, @RequestParam @Nullable Integer attempt, Viewer viewer) {
        return cache.rankJson(viewer, id, attempt, rank);
    }

    @GetMapping("/api/v1/jobs/{id}/faults")
    Page<RankFaults> faults(
            @PathVariable String id,
            @RequestParam @Nullable Integer attempt,
            @RequestParam(defaultValue = "0") int from,
            @RequestParam(defaultValue = "100") int limit,
            Viewer viewer) {
        Validate.between("from", from, 0, Limits.RANKS);
        Validate.between("limit", limit, 1, JobValidator.MAX_PER_PAGE);
        return faults.find(viewer, cache.job(viewer, id, attempt), from, limit);
    }

    @PutMapping("/api/v1/jobs/{id}")
    ResponseEntity<JobSummary> put(
            @PathVariable String id,
            @AuthenticationPrincipal Caller caller,
            @BoundedBody(maxBytes = Limits.JOB_BYTES) byte[] json) {
        String onlyUser = caller.onlyUser();
        var body = new JobBody(json);
        Placement head = withDefaults(body.head(), id, onlyUser);
        JobValidator.checkHead(head);
        JobUpdate update = JobUpdate.fromClient(head, body.validatedRanks(head.size()), onlyUser);
        JobWriter.Result result = writes.call(transaction -> jobWriter.merge(transaction, update));
        return ResponseEntity.status(result.created() ? HttpStatus.CREATED : HttpStatus.OK)
                .body(result.job());
    }

    private static Placement withDefaults(Placement head, String id, @Nullable String onlyUser) {
        if (head.id() != null && !head.id().equals(id)) {
            throw ProblemException.invalid("id", "differs from the id in the path");
        }
        Ownership.requireUser(onlyUser, head);
        return head.toBuilder()
                .id(id)
                .user(onlyUser == null ? head.user() : onlyUser)
                .state(JobValidator.stateOf(head, Placement.PLACED))
                .build();
    }
}
