package io.gpuplace.coordinator.job;

import io.gpuplace.api.Event;
import io.gpuplace.api.Json;
import io.gpuplace.api.Placement;
import io.gpuplace.api.Rank;
import io.gpuplace.coordinator.finding.JobFindings;
import io.gpuplace.coordinator.store.Sql;
import io.gpuplace.coordinator.store.Transaction;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One change to one job: its ranks, then the parts that they belong to, then the job's own row. */
final class JobMerge {
    private static final int PARTS_PER_READ = 1000;

    private final Transaction transaction;
    private final Job job;
    private final boolean created;

    /** Enough of the parts' states to know the job's, in most cases, without a query. */
    private final Set<String> statesWritten = new HashSet<>();

    private @Nullable String launcher;
    private @Nullable String user;
    private boolean simulated;
    private String stateWithoutParts;
    private Instant startedAt;
    private @Nullable Instant endedAt;
    private int nodes;
    private int widest;
    private boolean changed;
    private boolean empty;
    private boolean ranksWereKnown;

    /** What a stretch of ranks does to one node's part. */
    private static final class Effect {
        int ranks;
        boolean told;

        /** The node under whose name these ranks were known until now. */
        @Nullable
        String formerly;
    }

    JobMerge(Transaction transaction, Job job, boolean created) {
        this.transaction = transaction;
        this.job = job;
        this.created = created;
        launcher = job.launcher();
        user = job.user();
        simulated = job.simulated();
        stateWithoutParts = job.state();
        startedAt = job.startedAt();
        endedAt = job.endedAt();
        nodes = job.nodes();
        widest = job.widest();
        changed = created;
        empty = created;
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
            addWithoutRanks(part);
        }
    }

    /** Changes one node's part on its agent's behalf. */
    void tell(String node, String state) {
        applyToParts(told(List.of(node)), state, null, true);
    }

    Job save() {
        String state = nodes == 0 ? stateWithoutParts : stateOfParts();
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
        if (!changed && next.equals(job)) {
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
            effect(effects, part.reporter() != null || merged.sharesGpuWith(incoming) ? node : incoming.node()).told =
                    true;
            if (old == null || !old.rank().node().equals(node)) {
                effect(effects, node).ranks++;
                if (old != null) {
                    effect(effects, old.rank().node()).ranks--;
                    effect(effects, node).formerly = old.rank().node();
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
        applyToParts(effects, part.state(), part.head().endedAt(), part.reporter() != null);
    }

    /** From an agent it speaks for that node; from anyone else, for the whole job. */
    private void addWithoutRanks(Submission part) {
        String reporter = part.reporter();
        if (nodes == 0) {
            Part whole = new Part(job.state(), 0, false, job.isFinished(), endedAt);
            // With no part, nobody would notice the end of a job that was called running.
            whole = whole.told(
                    part.state().equals(Placement.RUNNING) ? Placement.PLACED : part.state(),
                    part.head().endedAt(),
                    false,
                    transaction.now());
            stateWithoutParts = whole.state();
            endedAt = whole.endedAt();
        } else if (reporter != null) {
            applyToParts(told(List.of(reporter)), part.state(), part.head().endedAt(), true);
        } else {
            for (List<String> names = nodesAfter(""); !names.isEmpty(); names = nodesAfter(names.getLast())) {
                applyToParts(told(names), part.state(), part.head().endedAt(), false);
            }
        }
    }

    private void applyToParts(Map<String, Effect> effects, String news, @Nullable Instant end, boolean byAgent) {
        Map<String, Part> stored = new HashMap<>();
        if (!empty) {
            transaction.eachOfJob(
                    "parts",
                    job.pk(),
                    "node",
                    effects.keySet(),
                    row -> stored.put(row.getString("node"), Part.read(row)));
        }
        empty = false;
        List<@Nullable Object[]> writes = new ArrayList<>();
        List<@Nullable Object[]> deletions = new ArrayList<>();
        effects.forEach((node, effect) -> {
            Part old = stored.get(node);
            Part next = old != null
                    ? old.withRanks(old.ranks() + effect.ranks)
                    : stored.getOrDefault(effect.formerly, Part.NEW).withRanks(effect.ranks);
            if (effect.told) {
                next = next.told(news, end, byAgent, transaction.now());
            }
            if (next.ranks() == 0) {
                if (old != null) {
                    deletions.add(Transaction.row(job.pk(), node));
                    statesWritten.clear();
                    nodes--;
                }
                return;
            }
            nodes += old == null ? 1 : 0;
            changed |= !next.equals(old);
            statesWritten.add(next.state());
            if (next.endedAt() != null
                    && (endedAt == null || nodes == 1 || next.endedAt().isAfter(endedAt))) {
                endedAt = next.endedAt();
            }
            // Repeating a running part shows that its sender lives.
            if (!next.equals(old) || news.equals(Placement.RUNNING)) {
                writes.add(Transaction.row(
                        job.pk(),
                        node,
                        next.state(),
                        next.ranks(),
                        Sql.flag(next.watched()),
                        Sql.flag(next.sealed()),
                        Sql.millis(next.endedAt()),
                        transaction.now().toEpochMilli()));
            }
        });
        transaction.batch("delete from parts where job = ? and node = ?", deletions);
        transaction.batch("""
                insert into parts (job, node, state, ranks, watched, sealed, ended_at, updated_at) values (?, ?, ?, ?, ?, ?, ?, ?)
                on conflict (job, node) do update set state = excluded.state, ranks = excluded.ranks, watched = excluded.watched,
                    sealed = excluded.sealed, ended_at = excluded.ended_at, updated_at = excluded.updated_at""", writes);
    }

    private String stateOfParts() {
        for (String state : List.of(Placement.RUNNING, Placement.LOST, Placement.FINISHED)) {
            if (statesWritten.contains(state)
                    || (!created
                            && transaction.number(
                                            "select 1 from parts where state = ? and job = ? limit 1", state, job.pk())
                                    == 1)) {
                return state;
            }
        }
        return Placement.PLACED;
    }

    private List<String> nodesAfter(String name) {
        return transaction.list(
                "select node from parts where job = ? and node > ? order by node limit ?",
                row -> row.getString(1),
                job.pk(),
                name,
                PARTS_PER_READ);
    }

    private static Map<String, Effect> told(List<String> nodes) {
        Map<String, Effect> effects = new LinkedHashMap<>();
        nodes.forEach(node -> effect(effects, node).told = true);
        return effects;
    }

    private static Effect effect(Map<String, Effect> effects, String node) {
        return effects.computeIfAbsent(node, name -> new Effect());
    }
}
