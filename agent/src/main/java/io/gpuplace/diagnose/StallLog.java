package io.gpuplace.diagnose;

import io.gpuplace.api.Finding;
import io.gpuplace.api.internal.evidence.Evidence;
import io.gpuplace.api.internal.judge.Judge;
import io.gpuplace.api.internal.judge.StallFinding;
import io.gpuplace.job.JobKey;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/** For an agent without a coordinator: judges the jobs that have no other node, and logs their stalls. */
final class StallLog implements EvidenceSink {
    private final Logger log;
    private final Set<JobKey> stalled = new HashSet<>();

    StallLog(Logger log) {
        this.log = log;
    }

    @Override
    public void add(JobKey job, long inspection, @Nullable Evidence evidence) {
        Finding finding = Optional.ofNullable(evidence)
                .filter(seen -> seen.watch() != null
                        && seen.watch().size() == seen.processes().size())
                .flatMap(seen -> StallFinding.of(job.id(), seen, Judge.judge(seen)))
                .orElse(null);
        if (finding != null) {
            stalled.add(job);
            log.info(finding.severity() + " " + finding.code() + ": " + finding.message());
        } else {
            ended(job);
        }
    }

    @Override
    public void ended(JobKey job) {
        if (stalled.remove(job)) {
            log.info("cleared " + StallFinding.CODE + " of job " + job.id() + ".");
        }
    }
}
