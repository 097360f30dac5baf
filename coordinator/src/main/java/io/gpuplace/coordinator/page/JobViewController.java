package io.gpuplace.coordinator.page;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.gpuplace.api.Allocation;
import io.gpuplace.api.CheckResult;
import io.gpuplace.api.Finding;
import io.gpuplace.api.JobSummary;
import io.gpuplace.api.Json;
import io.gpuplace.api.Page;
import io.gpuplace.api.Rank;
import io.gpuplace.api.RankFaults;
import io.gpuplace.api.internal.FirstEnd;
import io.gpuplace.coordinator.finding.FindingRepository;
import io.gpuplace.coordinator.finding.Findings;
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
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** A job for the page: a range of its ranks, and as much of its findings and checks as a person would read. */
@RestController
final class JobViewController implements ChangeListener {
    private static final int MAX_FINDINGS = 100;
    private static final int MAX_ROWS = 64;
    private static final int MAX_FAULTY_RANKS = 32;

    private static final int PARSED_BYTES_PER_BYTE = 8;
    private static final Comparator<Finding> OPEN_AND_WORST_FIRST = Comparator.comparing(
                    (Finding finding) -> finding.clearedAt() != null)
            .thenComparing(Findings.WORST_FIRST);

    private final JobCache cache;
    private final JobRepository jobs;
    private final RankRepository ranks;
    private final FindingRepository findings;
    private final RankFaultFinder faults;
    private final AllocationService allocations;

    /** By the job's revision. A large job may have a finding for every rank, and is read by every open page. */
    private final Cache<Long, Notes> notes = Caffeine.newBuilder()
            .maximumWeight(Runtime.getRuntime().maxMemory() / 64)
            .weigher((Long revision, Notes value) -> PARSED_BYTES_PER_BYTE * Json.bytes(value).length)
            .expireAfterAccess(Duration.ofMinutes(1))
            .executor(Runnable::run)
            .build();

    /**
     * What the page shows.
     *
     * @param allocation the scheduler's job that it is a step of, without its GPUs
     * @param attempts the newest attempt's number
     * @param ranks the known ones of the range
     * @param faults those of the range
     * @param firstFaults those of the whole job's first few ranks that had any
     */
    record JobView(
            JobSummary job,
            @Nullable Allocation allocation,
            int attempts,
            List<Rank> ranks,
            List<RankFaults> faults,
            Page<RankFaults> firstFaults,
            Notes notes) {}

    /**
     * The job's findings and checks, which do not depend on the range.
     *
     * @param findings the first few, with the open and the worst first
     */
    record Notes(
            long knownRanks,
            int findingCount,
            List<Finding> findings,
            List<Check> checks,
            @Nullable FirstEnd firstEnd) {
        Notes shownTo(Viewer viewer) {
            return new Notes(
                    knownRanks,
                    findingCount,
                    findings.stream().map(viewer::ownFinding).toList(),
                    checks,
                    firstEnd);
        }
    }

    /**
     * A check, cut short.
     *
     * @param result with only the first verdicts that failed, and the first rows of each table
     * @param judged how many GPUs have a verdict
     */
    record Check(CheckResult result, int judged, int failed, boolean truncated) {}

    JobViewController(
            JobCache cache,
            JobRepository jobs,
            RankRepository ranks,
            FindingRepository findings,
            RankFaultFinder faults,
            AllocationService allocations) {
        this.cache = cache;
        this.jobs = jobs;
        this.ranks = ranks;
        this.findings = findings;
        this.faults = faults;
        this.allocations = allocations;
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
            Viewer viewer,
            RequestMemory memory) {
        PageController.validateRange(from, limit);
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
        Notes jobNotes = notes.get(job.revision(), _ -> {
            byte[] checks = jobs.checks(job);
            memory.reserve(rankBytes + (checks == null ? 0 : (long) PARSED_BYTES_PER_BYTE * checks.length));
            return notes(job, checks == null ? List.of() : List.of(Json.read(checks, CheckResult[].class)));
        });
        return new JobView(
                job.summary(),
                shown.allocation(),
                cache.newestAttempt(viewer, job),
                range,
                inRange,
                first,
                jobNotes.shownTo(viewer));
    }

    private Notes notes(StoredJob job, List<CheckResult> checks) {
        List<Finding> worst = new ArrayList<>();
        int count = 0;
        for (FindingRepository.StoredFinding stored : findings.ofJob(job.pk())) {
            worst.add(stored.finding());
            if (++count % MAX_FINDINGS == 0) {
                keepWorst(worst);
            }
        }
        keepWorst(worst);
        return new Notes(
                jobs.countKnownRanks(job),
                count,
                worst,
                checks.stream().map(JobViewController::truncate).toList(),
                ranks.firstEnd(job));
    }

    private static void keepWorst(List<Finding> findings) {
        findings.sort(OPEN_AND_WORST_FIRST);
        findings.subList(Math.min(MAX_FINDINGS, findings.size()), findings.size())
                .clear();
    }

    private static Check truncate(CheckResult check) {
        List<CheckResult.Verdict> failed =
                check.gpus().stream().filter(verdict -> !verdict.passed()).toList();
        Map<String, Object> figures = new LinkedHashMap<>(check.figures());
        figures.replaceAll((name, figure) -> figure instanceof List<?> rows ? firstRows(rows) : figure);
        return new Check(
                new CheckResult(check.name(), check.passed(), check.message(), firstRows(failed), figures),
                check.gpus().size(),
                failed.size(),
                failed.size() > MAX_ROWS || !figures.equals(check.figures()));
    }

    private static <T> List<T> firstRows(List<T> rows) {
        return rows.stream().limit(MAX_ROWS).toList();
    }
}
