package io.gpuplace.coordinator.job;

import io.gpuplace.api.Finding;
import io.gpuplace.api.Page;
import io.gpuplace.api.RankFaults;
import io.gpuplace.api.XidEvent;
import io.gpuplace.api.internal.Ranks;
import io.gpuplace.coordinator.finding.FindingRepository;
import io.gpuplace.coordinator.security.Viewer;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import org.springframework.stereotype.Service;

/** Finds what was wrong with each rank's GPUs and node while it ran. */
@Service
public final class RankFaultFinder {
    private static final int MAX_PER_RANK = 20;
    private static final Instant END_OF_TIME = Instant.parse("9999-01-01T00:00:00Z");

    /** The driver's event can reach the agent just after the end of the rank that it killed. */
    public static final Duration XID_DELAY = Duration.ofSeconds(1);

    /** A fault that killed a rank is found at the agent's next sample, which by default is this much later at most. */
    public static final Duration SAMPLE_DELAY = Duration.ofSeconds(10);

    /** How far past an estimated end to look. It covers the three missed reports that make a node silent. */
    private static final Duration UNSEEN_END_DELAY = Duration.ofMinutes(1);

    private final RankRunRepository runs;
    private final FindingRepository findings;

    RankFaultFinder(RankRunRepository runs, FindingRepository findings) {
        this.runs = runs;
        this.findings = findings;
    }

    /** The ranks from {@code fromRank} on that had any. The page's {@code next} is the rank to go on from. */
    public Page<RankFaults> find(Viewer viewer, StoredJob job, int fromRank, int limit) {
        End end = job.isFinished() ? job.end() : null;
        Instant until = end == null ? END_OF_TIME : end.at().plus(UNSEEN_END_DELAY);
        List<RankFaults> found = runs.nearFaults(job, fromRank, job.startedAt(), until)
                .map(run -> faultsOf(viewer, run))
                .filter(faults -> !faults.findings().isEmpty() || !faults.xids().isEmpty())
                .limit(limit + 1L)
                .toList();
        return found.size() > limit
                ? new Page<>(
                        found.subList(0, limit), String.valueOf(found.getLast().rank()))
                : new Page<>(found, null);
    }

    private RankFaults faultsOf(Viewer viewer, RankRun run) {
        List<String> gpus = findings.withParents(Ranks.gpusInUse(run.rank()));
        String node = run.rank().node();
        List<Finding> raised = findings.ofHardware(gpus, node, run.startedAt(), until(run, SAMPLE_DELAY), MAX_PER_RANK);
        List<XidEvent> xids = findings.xids(gpus, run.startedAt(), until(run, XID_DELAY), MAX_PER_RANK);
        return new RankFaults(run.rank().rank(), node, viewer.findings(raised), xids);
    }

    /** Whatever came after the word of a rank's end can't have been its cause. */
    private static Instant until(RankRun run, Duration delay) {
        Instant last = run.lastKnownAt();
        if (last == null) {
            return END_OF_TIME;
        }
        Instant latest = last.plus(Boolean.TRUE.equals(run.rank().endEstimated()) ? UNSEEN_END_DELAY : delay);
        return Collections.max(List.of(last.plus(XID_DELAY), Collections.min(List.of(latest, run.updatedAt()))));
    }
}
