package io.gpuplace.coordinator.finding;

import io.gpuplace.api.Finding;
import io.gpuplace.coordinator.store.Sql;
import io.gpuplace.coordinator.store.Transaction;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The findings of nodes and GPUs. One that comes back after it was cleared is a new entry. */
public final class FindingHistory {
    private static final long NO_JOB = 0;

    private FindingHistory() {}

    /**
     * Records the step from one set of open findings to the next.
     *
     * @param reporter the node that they belong to, or empty
     * @param open what this method returned last time
     * @param current those that hold now, and any that a sender says are cleared
     * @return the open ones, each with the time at which it was first raised
     */
    public static List<Finding> advance(
            Transaction transaction, String reporter, List<Finding> open, List<Finding> current) {
        Map<String, Finding> before = new HashMap<>();
        open.forEach(finding -> before.put(Findings.subject(finding), finding));
        Map<String, Finding> writes = new LinkedHashMap<>();
        for (Finding finding : current) {
            Instant clearedAt = finding.clearedAt();
            if (clearedAt != null) {
                Finding old = before.get(Findings.subject(finding));
                boolean endsOld = old != null && !clearedAt.isBefore(Objects.requireNonNull(old.raisedAt()));
                Finding origin = endsOld ? Objects.requireNonNull(before.remove(Findings.subject(finding))) : finding;
                add(writes, finding.during(Objects.requireNonNullElse(origin.raisedAt(), clearedAt), clearedAt));
            }
        }
        Map<String, Finding> after = new LinkedHashMap<>();
        for (Finding finding : current) {
            String subject = Findings.subject(finding);
            if (finding.clearedAt() == null && !after.containsKey(subject)) {
                Finding old = before.remove(subject);
                Finding next = finding.during(
                        Objects.requireNonNullElse((old == null ? finding : old).raisedAt(), transaction.now()), null);
                after.put(subject, next);
                if (!next.equals(old)) {
                    add(writes, next);
                }
            }
        }
        before.values().forEach(gone -> add(writes, gone.during(gone.raisedAt(), transaction.now())));
        Findings.write(transaction, NO_JOB, reporter, writes);
        return List.copyOf(after.values());
    }

    /** What was open at some time in a span, newest first: on these GPUs, or on their node as a whole. */
    public static List<Finding> of(
            Sql sql, List<String> gpus, @Nullable String node, Instant since, Instant until, int limit) {
        String span = " and raised_at <= ? and (cleared_at is null or cleared_at >= ?) order by raised_at desc limit ?";
        List<Finding> found = new ArrayList<>();
        for (String gpu : gpus) {
            found.addAll(sql.list(
                    "select * from findings where gpu = ?" + span,
                    Findings::read,
                    gpu,
                    until.toEpochMilli(),
                    since.toEpochMilli(),
                    limit));
        }
        if (node != null) {
            found.addAll(sql.list(
                    "select * from findings where reporter = ? and job + 0 = 0 and coalesce(gpu, '') = ''" + span,
                    Findings::read,
                    node,
                    until.toEpochMilli(),
                    since.toEpochMilli(),
                    limit));
        }
        return found.stream()
                .distinct()
                .sorted(Comparator.comparing((Finding finding) -> Objects.requireNonNull(finding.raisedAt()))
                        .reversed())
                .limit(limit)
                .toList();
    }

    /** Deletes some of those that were cleared before a time, and returns how many. */
    public static int prune(Transaction transaction, Instant before, int limit) {
        return transaction.update(
                "delete from findings where seq in (select seq from findings where job = 0 and cleared_at < ? order by cleared_at limit ?)",
                before.toEpochMilli(),
                limit);
    }

    private static void add(Map<String, Finding> writes, Finding finding) {
        writes.put(Findings.subject(finding) + "@" + Sql.millis(finding.raisedAt()), finding);
    }
}
