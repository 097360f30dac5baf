package io.gpuplace.coordinator.page;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.gpuplace.api.Allocation;
import io.gpuplace.api.CheckResult;
import io.gpuplace.api.JobSummary;
import io.gpuplace.api.Json;
import io.gpuplace.api.Page;
import io.gpuplace.api.Rank;
import io.gpuplace.api.RankFaults;
import io.gpuplace.coordinator.fabric.FabricService;
import io.gpuplace.coordinator.finding.FindingRepository;
import io.gpuplace.coordinator.http.RequestMemory;
import io.gpuplace.coordinator.job.AllocationService;
import io.gpuplace.coordinator.job.JobCache;
import io.gpuplace.coordinator.job.JobRepository;
import io.gpuplace.coordinator.job.RankFaultFinder;
import io.gpuplace.coordinator.job.RankRepository;
import io.gpuplace.coordinator.job.StoredJob;
import io.gpuplace.coordinator.security.Viewer;
import io.gpuplace.coordinator.store.ChangeListener;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** A job for the page: a range of its ranks, and as much of its findings and checks as a person would read. */
@RestController
final class JobViewController implements ChangeListener {
    private static final int FINDINGS_PER_PAGE = 10;
    private static final int MAX_FAULTY_RANKS = 32;
    private static final int PARSED_BYTES_PER_BYTE = 8;
    private static final int BYTES_PER_FINDING = 1000;

    private final JobCache cache;
    private final JobRepository jobs;
    private final RankRepository ranks;
    private final FindingRepository findings;
    private final RankFaultFinder faults;
    private final AllocationService allocations;
    private final FabricService fabric;

    /** A large job may have a finding for every rank, and is read by every open page. */
    private final Cache<NotesKey, JobNotes> notes = Caffeine.newBuilder()
            .maximumWeight(Runtime.getRuntime().maxMemory() / 64)
            .weigher((NotesKey key, JobNotes value) -> PARSED_BYTES_PER_BYTE * Json.bytes(value).length)
            .expireAfterAccess(Duration.ofMinutes(1))
            .executor(Runnable::run)
            .build();

    /**
     * What the page shows.
     *
     * @param allocation the scheduler's job that it is a step of, without its GPUs
     * @param attempts the newest attempt's number
     * @param newerSerial that of the allocation which has this one's id now, if that is another
     * @param ranks the known ones of the range
     * @param faults those of the range
     * @param firstFaults those of the whole job's first few ranks that had any
     */
    record JobView(
            JobSummary job,
            @Nullable Allocation allocation,
            int attempts,
            @Nullable Long newerSerial,
            List<Rank> ranks,
            List<RankFaults> faults,
            Page<RankFaults> firstFaults,
            @Nullable FabricView fabric,
            JobNotes notes) {}

    private record NotesKey(long revision, Viewer viewer, int from, int limit, FindingFilter filter) {}

    JobViewController(
            JobCache cache,
            JobRepository jobs,
            RankRepository ranks,
            FindingRepository findings,
            RankFaultFinder faults,
            FabricService fabric,
            AllocationService allocations) {
        this.cache = cache;
        this.jobs = jobs;
        this.ranks = ranks;
        this.findings = findings;
        this.faults = faults;
        this.allocations = allocations;
        this.fabric = fabric;
    }

    @Override
    public void reset() {
        notes.invalidateAll();
    }

    /** The id is a parameter because a browser would resolve the ids "." and ".." in a path. */
    @GetMapping("/api/page/job")
    JobView get(
            @RequestParam(defaultValue = "") String id,
            @RequestParam @Nullable Integer attempt,
            @RequestParam @Nullable Long serial,
            @RequestParam(defaultValue = "0") int from,
            @RequestParam(defaultValue = "100") int limit,
            @RequestParam @Nullable String severity,
            @RequestParam @Nullable String code,
            @RequestParam @Nullable String text,
            @RequestParam(defaultValue = "0") int findingsFrom,
            Viewer viewer,
            RequestMemory memory) {
        PageController.validateRange(from, limit);
        var filter = new FindingFilter(severity, code, text, findingsFrom, FINDINGS_PER_PAGE);
        ShownStep shown = ShownStep.find(viewer, cache, allocations, id, attempt, serial);
        StoredJob job = shown.step();
        long rankBytes = (long) PARSED_BYTES_PER_BYTE * job.maxRankBytes() * Math.min(limit, job.size());
        memory.reserve(rankBytes);
        List<Rank> range = ranks.range(job, from, (long) from + limit).stream()
                .map(row -> ranks.parse(job, row))
                .toList();
        Page<RankFaults> first = faults.find(viewer, job, 0, MAX_FAULTY_RANKS);
        List<RankFaults> inRange = (first.next() == null ? first : faults.find(viewer, job, from, limit))
                .items().stream()
                        .filter(rank -> rank.rank() >= from && rank.rank() - from < limit)
                        .toList();
        JobNotes jobNotes = notes.get(new NotesKey(job.revision(), viewer, from, limit, filter), _ -> {
            byte[] checks = jobs.checks(job);
            memory.reserve(rankBytes
                    + 2L * BYTES_PER_FINDING * Math.min(findingsFrom, job.size())
                    + (checks == null ? 0 : (long) PARSED_BYTES_PER_BYTE * checks.length));
            return JobNotes.of(
                    viewer,
                    jobs.countKnownRanks(job),
                    findings.ofJob(job.pk()),
                    filter,
                    checks == null ? List.of() : List.of(Json.read(checks, CheckResult[].class)),
                    range,
                    ranks.firstEnd(job));
        });
        return new JobView(
                job.summary(),
                shown.allocation(),
                cache.newestAttempt(viewer, job),
                newerSerial(viewer, shown.allocation()),
                range,
                inRange,
                first,
                FabricView.of(fabric.audit(job)),
                jobNotes);
    }

    private @Nullable Long newerSerial(Viewer viewer, @Nullable Allocation shown) {
        if (shown == null || shown.summary().endedAt() == null) {
            return null;
        }
        Allocation current = allocations.findOutline(viewer, shown.summary().id(), null);
        return current == null || current.summary().serial() <= shown.summary().serial()
                ? null
                : current.summary().serial();
    }
}
