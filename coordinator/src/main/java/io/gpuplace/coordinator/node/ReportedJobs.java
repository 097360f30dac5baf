package io.gpuplace.coordinator.node;

import io.gpuplace.api.NodeReport;
import io.gpuplace.api.Placement;
import io.gpuplace.api.ReportReply;
import io.gpuplace.coordinator.http.Problem;
import io.gpuplace.coordinator.job.JobRules;
import io.gpuplace.coordinator.job.JobWriter;
import io.gpuplace.coordinator.store.Transaction;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Brings the stored jobs in line with one node's report. */
final class ReportedJobs {
    private final Transaction transaction;
    private final JobWriter jobs;
    private final String node;
    private final @Nullable NodeState old;

    /** The stored parts of the node's previous report. */
    private final Map<ReportReply.JobKey, Placement> before = new LinkedHashMap<>();

    ReportedJobs(Transaction transaction, JobWriter jobs, String node, @Nullable NodeState old) {
        this.transaction = transaction;
        this.jobs = jobs;
        this.node = node;
        this.old = old;
        if (old != null) {
            for (Placement part : Reports.jobs(old.sample().report())) {
                if (!Reports.isRefused(part, old.facts().refused())) {
                    before.put(Reports.key(part), part);
                }
            }
        }
    }

    /** Returns the parts that cannot be stored. */
    List<ReportReply.Refused> reconcile(NodeReport report) {
        List<ReportReply.Refused> refused = new ArrayList<>();
        Set<ReportReply.JobKey> running = new HashSet<>();
        for (Placement part : Reports.jobs(report)) {
            ReportReply.JobKey key = Reports.key(part);
            try {
                JobRules.check(part);
                store(part, before.remove(key));
                if (Reports.isRunning(part)) {
                    running.add(key);
                }
            } catch (Problem problem) {
                refused.add(new ReportReply.Refused(key.id(), part.launch(), problem.detail()));
            }
        }
        keepLastMemory();
        if (old != null
                && (report.jobs() != null || !report.bootId().equals(old.facts().bootId()))) {
            jobs.finishOthers(transaction, node, running);
        }
        return refused;
    }

    /** Writes the memory of the previous report's running ranks into their rows, where it outlasts the report. */
    void keepLastMemory() {
        if (old != null && !old.isSilent()) {
            before.values().stream().filter(Reports::isRunning).forEach(part -> jobs.report(transaction, node, part));
        }
    }

    private void store(Placement part, @Nullable Placement previous) {
        if (previous == null || previous.size() != part.size()) {
            jobs.report(transaction, node, part);
        } else if ((old != null && old.isSilent())
                || !Reports.withoutReadings(previous).equals(Reports.withoutReadings(part))) {
            jobs.report(transaction, node, Reports.isRunning(previous) ? Reports.withLastMemory(part, previous) : part);
        }
    }
}
