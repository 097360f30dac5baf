package io.gpuplace.coordinator.job;

import io.gpuplace.api.Event;
import io.gpuplace.api.Json;
import io.gpuplace.api.Placement;
import io.gpuplace.api.Rank;
import io.gpuplace.coordinator.finding.JobFindings;
import io.gpuplace.coordinator.job.PartMerge.Effect;
import io.gpuplace.coordinator.store.Sql;
import io.gpuplace.coordinator.store.Transaction;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One change to one job: its ranks, then the parts that they belong to, then the job's own row. */
final class JobMerge {

    private final Transaction transaction;
    private final Job job;
    private final boolean created;

    private final PartMerge parts;

    private @Nullable String launcher;
    private @Nullable String user;
    private boolean simulated;

    private Instant startedAt;

    private int widest;
    private boolean changed;

    private boolean ranksWereKnown;

    JobMerge(Transaction transaction, Job job, boolean created) {
        this.transaction = transaction;
        this.job = job;
        this.created = created;
        launcher = job.launcher();
        user = job.user();
        simulated = job.simulated();

        startedAt = job.startedAt();

        widest = job.widest();
        changed = created;
        parts = new PartMerge(transaction, job, created);
    }

    long pk() {
        return job.pk();
    }

    /** Whether any rank that was added had been stored before. */
    boolean ranksWereKnown() {
        return ranksWereKnown;
    }

    void changedIf(boolean condition) {
        changed |= condition;
    }

    void add(Submission part) {
        Placement head = part.head();
        launcher = launcher == null ? head.launcher() : launcher;
        user = user == null ? head.user() : user;
        simulated |= head.simulated();
        if (head.startedAt() != null && head.startedAt().isBefore(startedAt)) {
            startedAt = Instant.ofEpochMilli(head.startedAt().toEpochMilli());
        }
        boolean hasRanks = false;
        for (List<Rank> stretch : part.ranks()) {
            for (int from = 0; from < stretch.size(); from += job.ranksPerRead()) {
                addRanks(part, stretch.subList(from, Math.min(stretch.size(), from + job.ranksPerRead())));
                hasRanks = true;
            }
        }
        if (!hasRanks) {
            parts.addWithoutRanks(part);
        }
    }

    /** Changes one node's part on its agent's behalf. */
    void tell(String node, String state) {
        parts.tell(node, state);
    }

    Job save() {
        String state = parts.state();
        Instant endedAt = parts.endedAt();
        int nodes = parts.nodes();
        var next = new Job(
                job.pk(),
                job.id(),
                job.attempt(),
                job.launch(),
                launcher,
                user,
                job.size(),
                simulated,
                state,
                startedAt,
                endedAt,
                nodes,
                widest,
                job.revision());
        if (!changed && !parts.changed() && next.equals(job)) {
            return job;
        }
        transaction.update(
                """
                insert into jobs (pk, id, attempt, launch, launcher, owner, size, simulated, state, started_at, ended_at,
                    nodes, widest, revision, updated_at)
                values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
                on conflict (pk) do update set launcher = excluded.launcher, owner = excluded.owner,
                    simulated = excluded.simulated, state = excluded.state, started_at = excluded.started_at,
                    ended_at = excluded.ended_at, nodes = excluded.nodes, widest = excluded.widest,
                    revision = excluded.revision, updated_at = excluded.updated_at""",
                job.pk(),
                job.id(),
                job.attempt(),
                job.launch(),
                launcher,
                user,
                job.size(),
                Sql.flag(simulated),
                state,
                startedAt.toEpochMilli(),
                Sql.millis(endedAt),
                nodes,
                widest,
                transaction.nextRevision(),
                transaction.now().toEpochMilli());
        if (next.isFinished() && endedAt != null) {
            JobFindings.end(transaction, job.pk(), endedAt);
        }
        transaction.announce(Event.JOB, job.id(), state);
        return next;
    }

    private void addRanks(Submission part, List<Rank> ranks) {
        Map<Integer, StoredRank> stored = new HashMap<>();
        if (!created) {
            transaction.eachOfJob(
                    "ranks",
                    job.pk(),
                    "rank",
                    ranks.stream().map(Rank::rank).toList(),
                    row -> stored.put(
                            row.getInt("rank"),
                            new StoredRank(Json.read(row.getBytes("doc"), Rank.class), row.getInt("reported") != 0)));
        }
        List<@Nullable Object[]> rankRows = new ArrayList<>();
        List<@Nullable Object[]> gpuRows = new ArrayList<>();
        Map<String, Effect> effects = new LinkedHashMap<>();
        for (Rank incoming : ranks) {
            StoredRank old = stored.get(incoming.rank());
            StoredRank merged = StoredRank.merge(old, incoming, part.reporter(), part.state());
            String node = merged.rank().node();
            Effect.on(effects, part.reporter() != null || merged.sharesGpuWith(incoming) ? node : incoming.node())
                    .told = true;
            if (old == null || !old.rank().node().equals(node)) {
                Effect.on(effects, node).ranks++;
                if (old != null) {
                    Effect.on(effects, old.rank().node()).ranks--;
                    Effect.on(effects, node).formerly = old.rank().node();
                }
            }
            if (!merged.equals(old)) {
                byte[] document = Json.bytes(merged.rank());
                widest = Math.max(widest, document.length);
                rankRows.add(Transaction.row(job.pk(), incoming.rank(), node, Sql.flag(merged.reported()), document));
                Set<String> gpus = merged.gpus();
                gpus.removeAll(old == null ? Set.of() : old.gpus());
                gpus.forEach(gpu -> gpuRows.add(Transaction.row(job.pk(), incoming.rank(), gpu)));
            }
        }
        // PostgreSQL inserts far faster where it need not look for a conflict.
        transaction.batch(
                "insert into ranks (job, rank, node, reported, doc) values (?, ?, ?, ?, ?)"
                        + (stored.isEmpty()
                                ? ""
                                : " on conflict (job, rank) do update set node = excluded.node, reported = excluded.reported, doc = excluded.doc"),
                rankRows);
        transaction.batchLater(
                "insert into rank_gpus (job, rank, gpu) values (?, ?, ?)"
                        + (stored.isEmpty() ? "" : " on conflict do nothing"),
                gpuRows);
        ranksWereKnown |= !stored.isEmpty();
        changed |= !rankRows.isEmpty();
        parts.apply(effects, part.state(), part.head().endedAt(), part.reporter() != null);
    }
}
