package io.gpuplace.coordinator.report;

import io.gpuplace.api.Allocation;
import io.gpuplace.api.AllocationRef;
import io.gpuplace.api.AllocationSummary;
import io.gpuplace.api.FabricAudit;
import io.gpuplace.api.JobReport;
import io.gpuplace.api.JobSummary;
import io.gpuplace.api.Outcome;
import io.gpuplace.api.Placement;
import io.gpuplace.api.Rank;
import io.gpuplace.api.Usage;
import io.gpuplace.coordinator.fabric.FabricService;
import io.gpuplace.coordinator.finding.FindingRepository;
import io.gpuplace.coordinator.finding.Findings;
import io.gpuplace.coordinator.http.RequestMemory;
import io.gpuplace.coordinator.job.AllocationService;
import io.gpuplace.coordinator.job.GpuTime;
import io.gpuplace.coordinator.job.GpuTimeRepository;
import io.gpuplace.coordinator.job.JobCache;
import io.gpuplace.coordinator.job.RankFaultFinder;
import io.gpuplace.coordinator.job.RankRepository;
import io.gpuplace.coordinator.job.StoredJob;
import io.gpuplace.coordinator.job.UsageRepository;
import io.gpuplace.coordinator.report.Summaries.Entry;
import io.gpuplace.coordinator.security.Viewer;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Service;

/** Puts a job's report together. It holds the figures of all ranks and GPUs, but the timelines only of those that it lists. */
@Service
public final class ReportService {
    private static final int MAX_STEPS_SEARCHED = 20;
    private static final int BYTES_PER_SUMMARY = 500;
    private static final int BYTES_PER_TIMELINE = 5000;

    private final AllocationService allocations;
    private final JobCache jobs;
    private final RankRepository ranks;
    private final UsageRepository summaries;
    private final GpuTimeRepository times;
    private final FindingRepository findings;
    private final RankFaultFinder faultFinder;
    private final FabricService fabric;
    private final InstantSource clock;

    /**
     * What a report is of.
     *
     * @param head an allocation, or a step in the shape of one
     * @param whole null if it is only one step of a scheduler's job
     * @param shown the step whose ranks it has; null if there is none
     * @param searched the steps whose faults it has
     */
    private record Subject(
            AllocationSummary head,
            @Nullable Allocation whole,
            @Nullable StoredJob shown,
            List<StoredJob> searched) {}

    ReportService(
            AllocationService allocations,
            JobCache jobs,
            RankRepository ranks,
            UsageRepository summaries,
            GpuTimeRepository times,
            FindingRepository findings,
            RankFaultFinder faultFinder,
            FabricService fabric,
            InstantSource clock) {
        this.allocations = allocations;
        this.jobs = jobs;
        this.ranks = ranks;
        this.summaries = summaries;
        this.times = times;
        this.findings = findings;
        this.faultFinder = faultFinder;
        this.fabric = fabric;
        this.clock = clock;
    }

    /**
     * Of the allocation with that id, or else of the step.
     *
     * @param limit how many ranks to list at most, and how many GPUs
     */
    public JobReport report(
            Viewer viewer,
            String id,
            @Nullable Integer attempt,
            @Nullable Long serial,
            int limit,
            RequestMemory memory) {
        Subject subject = serial != null || allocations.findOutline(viewer, id, null) != null
                ? allocation(viewer, allocations.get(viewer, id, attempt, serial))
                : step(jobs.job(viewer, id, attempt));
        return report(viewer, subject, limit, memory);
    }

    /** Of a step, even if its allocation has the same id, as it has under every scheduler but Slurm. */
    JobReport reportOfStep(Viewer viewer, String id, @Nullable Integer attempt, int limit, RequestMemory memory) {
        return report(viewer, step(jobs.job(viewer, id, attempt)), limit, memory);
    }

    private JobReport report(Viewer viewer, Subject subject, int limit, RequestMemory memory) {
        long count = subject.head().gpus()
                + (subject.shown() == null ? 0L : subject.shown().size());
        memory.reserve(count * BYTES_PER_SUMMARY + Math.min(count, 2L * limit) * BYTES_PER_TIMELINE);
        return report(viewer, subject, limit);
    }

    private Subject allocation(Viewer viewer, Allocation allocation) {
        String extern = allocation.summary().id() + ".extern";
        Instant end = Objects.requireNonNullElseGet(allocation.summary().endedAt(), clock::instant);
        JobSummary longest = allocation.steps().reversed().stream()
                .filter(step -> !step.id().equals(extern))
                .max(Comparator.comparingDouble(step -> rankSeconds(step, end)))
                .orElse(null);
        // The allocation's own step has had all of its GPUs, all the time.
        List<StoredJob> searched = Stream.of(
                        Stream.ofNullable(longest),
                        allocation.steps().stream().filter(step -> step.id().equals(extern)),
                        allocation.steps().reversed().stream())
                .flatMap(steps -> steps)
                .distinct()
                .limit(MAX_STEPS_SEARCHED)
                .map(step -> jobs.job(viewer, step.id(), step.attempt()))
                .toList();
        return new Subject(allocation.summary(), allocation, longest == null ? null : searched.getFirst(), searched);
    }

    /** A step that was lost with its node has no end of its own. */
    private static double rankSeconds(JobSummary step, Instant allocationEnd) {
        return step.state().equals(Placement.PLACED)
                ? 0
                : step.size() * seconds(step.startedAt(), Objects.requireNonNullElse(step.endedAt(), allocationEnd));
    }

    private Subject step(StoredJob job) {
        JobSummary step = job.summary();
        AllocationRef ref = step.allocation();
        var head = new AllocationSummary(
                job.allocation(),
                step.id(),
                step.id(),
                null,
                ref == null ? null : ref.name(),
                ref == null ? null : ref.account(),
                step.user(),
                step.attempt(),
                step.state(),
                step.startedAt(),
                step.endedAt(),
                step.endEstimated(),
                step.outcome(),
                step.exitStatus(),
                step.signal(),
                step.nodes(),
                ranks.countGpus(job),
                1,
                step.simulated());
        return new Subject(head, null, job, List.of(job));
    }

    private JobReport report(Viewer viewer, Subject subject, int limit) {
        AllocationSummary head = subject.head();
        Allocation whole = subject.whole();
        StoredJob step = subject.shown();
        Instant now = clock.instant();
        Instant start = head.startedAt();
        Instant end = endOf(subject, now);

        Summaries ofRanks = Summaries.ofRanks(step == null ? List.of() : summaries.ofStep(step), start, end, false);
        Summaries ofGpus = Summaries.ofGpus(
                whole == null ? List.of() : summaries.withGpusOf(head.serial(), _ -> true), start, end, false);
        Summaries main = whole == null ? ofRanks : ofGpus;
        Usage usage = main.total();
        GpuTime time = whole == null
                ? new GpuTime(1, head.gpus() * seconds(start, end), 0, 0, 0)
                : times.of(head.serial(), now);
        boolean measured = time.used() + time.idle() > 0;
        boolean tellsUse = measured && usage != null && usage.meanUtilizationPercent() != null;

        var faults = new ReportFaults(viewer);
        subject.searched().forEach(each -> faults.add(each, each.equals(step), findings, faultFinder));
        FabricAudit audit = step == null ? FabricAudit.NONE : fabric.audit(step);
        return new JobReport(
                head.displayId(),
                head.attempt(),
                head.serial() == 0 ? null : head.serial(),
                head.name(),
                head.user(),
                head.account(),
                head.state(),
                head.outcome(),
                head.exitStatus(),
                head.signal(),
                start,
                head.endedAt(),
                head.endEstimated(),
                head.simulated(),
                head.nodes(),
                head.gpus(),
                UsageController.rounded(time.held()),
                tellsUse ? UsageController.rounded(time.used()) : null,
                measured ? UsageController.rounded(time.idle()) : null,
                main.until(),
                usage,
                step == null ? null : step.summary(),
                ofGpus.spread(),
                ofRanks.spread(),
                whole == null ? List.of() : listGpus(whole, ofGpus, end, limit),
                step == null ? List.of() : listRanks(step, ofRanks, end, limit),
                Stream.concat(faults.findings().stream(), audit.findings().stream())
                        .sorted(Findings.WORST_FIRST)
                        .toList(),
                faults.xids(),
                AdviceRules.of(new AdviceRules.Facts(
                        head.gpus(),
                        time.held() / Math.max(1, head.gpus()),
                        head.endedAt() != null,
                        head.outcome() != null
                                && !Set.of(Outcome.COMPLETED, Outcome.UNKNOWN).contains(head.outcome()),
                        usage,
                        ofGpus.entries(),
                        ofRanks.entries(),
                        faults.ranksWithFarCores())),
                limit == 0 || audit.leaves().isEmpty() ? null : audit,
                faults.isTruncated()
                        || (step != null && step.size() > limit)
                        || (whole != null
                                && (head.gpus() > limit || whole.steps().size() > MAX_STEPS_SEARCHED)));
    }

    /** A GPU of which nothing was measured is listed too, if there is room. */
    private List<JobReport.OfGpu> listGpus(Allocation allocation, Summaries all, Instant end, int limit) {
        List<Entry> chosen = all.extremes(limit);
        Set<String> uuids = chosen.stream().map(Entry::uuid).collect(Collectors.toCollection(HashSet::new));
        var parts = summaries.withGpusOf(allocation.summary().serial(), nodesOf(chosen)::contains);
        List<JobReport.OfGpu> gpus = new ArrayList<>();
        for (Entry gpu : Summaries.ofGpus(parts, allocation.summary().startedAt(), end, true)
                .entries()) {
            if (uuids.contains(gpu.uuid())) {
                gpus.add(new JobReport.OfGpu(gpu.node(), gpu.uuid(), gpu.number(), gpu.usage()));
            }
        }
        for (Allocation.HeldGpus held : allocation.held()) {
            for (String uuid : held.gpus()) {
                if (gpus.size() < limit && uuids.add(uuid)) {
                    gpus.add(new JobReport.OfGpu(held.node(), uuid, null, null));
                }
            }
        }
        gpus.sort(Comparator.comparing(JobReport.OfGpu::node)
                .thenComparingInt(gpu -> Objects.requireNonNullElse(gpu.index(), Integer.MAX_VALUE)));
        return gpus;
    }

    private List<JobReport.OfRank> listRanks(StoredJob step, Summaries all, Instant end, int limit) {
        List<Entry> chosen = all.extremes(limit);
        Map<Integer, Usage> usages = new HashMap<>();
        Summaries.ofRanks(summaries.ofStep(step, nodesOf(chosen)::contains), step.startedAt(), end, true)
                .entries()
                .forEach(rank -> usages.put(rank.rank(), rank.usage()));
        Stream<RankRepository.Row> rows = step.size() <= limit || chosen.isEmpty()
                ? ranks.range(step, 0, limit).stream()
                : chosen.stream()
                        .map(Entry::rank)
                        .sorted()
                        .distinct()
                        .flatMap(rank -> ranks.range(step, rank, rank + 1L).stream());
        return rows.map(row -> describe(ranks.parse(step, row), usages.get(row.rank())))
                .toList();
    }

    private static JobReport.OfRank describe(Rank rank, @Nullable Usage usage) {
        Rank.Seen seen = rank.seen();
        return new JobReport.OfRank(
                rank.rank(),
                rank.node(),
                seen == null || seen.gpus().isEmpty() ? rank.gpus() : seen.gpus(),
                rank.state(),
                rank.startedAt(),
                rank.endedAt(),
                rank.endEstimated(),
                rank.exitStatus(),
                rank.signal(),
                usage);
    }

    private static Set<String> nodesOf(List<Entry> entries) {
        return entries.stream().map(Entry::node).collect(Collectors.toSet());
    }

    /** One that is lost ends with its last figures. Up to now, its timelines would shrink to a point within days. */
    private Instant endOf(Subject subject, Instant now) {
        AllocationSummary head = subject.head();
        if (head.endedAt() != null || head.state().equals(Placement.RUNNING)) {
            return Objects.requireNonNullElse(head.endedAt(), now);
        }
        Instant last = head.startedAt();
        for (UsageRepository.OfNode part : subject.whole() == null
                ? summaries.ofStep(Objects.requireNonNull(subject.shown()))
                : summaries.withGpusOf(head.serial(), _ -> true)) {
            last = part.usage().until().isAfter(last) ? part.usage().until() : last;
        }
        return last.isAfter(now) ? now : last;
    }

    private static double seconds(Instant from, Instant to) {
        return Math.max(0, Duration.between(from, to).toMillis() / 1000.0);
    }
}
