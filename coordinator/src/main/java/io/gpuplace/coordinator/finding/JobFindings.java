package io.gpuplace.coordinator.finding;

import io.gpuplace.api.Finding;
import io.gpuplace.coordinator.store.Sql;
import io.gpuplace.coordinator.store.Transaction;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A job's findings. Each is kept once, however many parts bring it. */
public final class JobFindings {
    private static final int PER_QUERY = 500;

    private JobFindings() {}

    /**
     * Adds a part's findings, and returns whether anything changed.
     *
     * @param reporter the node whose agent sent the part, or null; what that agent sent before and now omits is cleared
     */
    public static boolean merge(Transaction transaction, long job, @Nullable String reporter, List<Finding> findings) {
        boolean changed = false;
        Set<String> sent = new HashSet<>();
        for (int from = 0; from < findings.size(); from += PER_QUERY) {
            Map<String, Finding> incoming = new LinkedHashMap<>();
            findings.subList(from, Math.min(findings.size(), from + PER_QUERY))
                    .forEach(finding -> incoming.put(Findings.subject(finding), finding));
            sent.addAll(incoming.keySet());
            changed |= store(transaction, job, reporter, incoming);
        }
        if (reporter != null) {
            for (String subject : transaction.list(
                    "select subject from findings where reporter = ? and cleared_at is null and job + 0 = ?",
                    row -> row.getString(1),
                    reporter,
                    job)) {
                if (!sent.contains(subject)) {
                    transaction.update(
                            "update findings set cleared_at = ? where job = ? and subject = ?",
                            transaction.now().toEpochMilli(),
                            job,
                            subject);
                    changed = true;
                }
            }
        }
        return changed;
    }

    /** Clears what is still open when a job has finished. */
    public static void end(Transaction transaction, long job, Instant endedAt) {
        transaction.update(
                "update findings set cleared_at = case when raised_at > ? then raised_at else ? end where job = ? and cleared_at is null",
                endedAt.toEpochMilli(),
                endedAt.toEpochMilli(),
                job);
    }

    /** Hands over a job's findings in the order of their arrival, holding no connection meanwhile. */
    public static void each(Sql sql, long job, Consumer<Finding> action) {
        record Numbered(long seq, Finding finding) {}
        List<Numbered> page;
        long after = 0;
        do {
            page = sql.list(
                    "select * from findings where job = ? and seq > ? order by seq limit ?",
                    row -> new Numbered(row.getLong("seq"), Findings.read(row)),
                    job,
                    after,
                    PER_QUERY);
            for (Numbered numbered : page) {
                action.accept(numbered.finding());
                after = numbered.seq();
            }
        } while (page.size() == PER_QUERY);
    }

    /** The open findings of running jobs that no node's report carries. */
    public static List<Finding> unreported(Sql sql, int limit) {
        return sql.list("""
                select f.* from findings f join jobs j on j.pk = f.job
                where f.reporter = '' and f.cleared_at is null and j.state = 'running' limit ?""", Findings::read, limit);
    }

    private static boolean store(
            Transaction transaction, long job, @Nullable String reporter, Map<String, Finding> incoming) {
        Map<String, Finding> stored = new HashMap<>();
        Set<String> reported = new HashSet<>();
        transaction.eachOfJob("findings", job, "subject", incoming.keySet(), row -> {
            stored.put(row.getString("subject"), Findings.read(row));
            if (!row.getString("reporter").isEmpty()) {
                reported.add(row.getString("subject"));
            }
        });
        Map<String, Finding> writes = new LinkedHashMap<>();
        incoming.forEach((subject, finding) -> {
            Finding old = stored.get(subject);
            if (old == null) {
                writes.put(
                        subject,
                        finding.during(
                                Objects.requireNonNullElse(finding.raisedAt(), transaction.now()),
                                finding.clearedAt()));
            } else if (reporter != null || !reported.contains(subject)) {
                // Only an agent, which watches, can say that a cleared finding is back.
                Finding next = finding.during(
                        old.raisedAt(),
                        finding.clearedAt() == null && reporter == null ? old.clearedAt() : finding.clearedAt());
                if (!next.equals(old) || (reporter != null && !reported.contains(subject))) {
                    writes.put(subject, next);
                }
            }
        });
        Findings.write(transaction, job, reporter == null ? "" : reporter, writes);
        return !writes.isEmpty();
    }
}
