package io.gpuplace.coordinator.node;

import com.github.benmanes.caffeine.cache.Ticker;
import io.gpuplace.coordinator.store.ChangeFeed;
import io.gpuplace.coordinator.store.ChangeListener;
import io.gpuplace.coordinator.store.Database;
import io.gpuplace.coordinator.store.DatabaseException;
import io.gpuplace.coordinator.store.Transaction;
import io.gpuplace.coordinator.store.WriteQueue;
import jakarta.annotation.PreDestroy;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Gatherers;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Repository;

/**
 * Stores nodes' readings a little after they were acknowledged, and reads those that other replicas took. They need no
 * place in the order of the writes, since of two the one with the higher version and sequence wins.
 */
@Repository
public class ReadingsRepository implements ChangeListener {
    private static final int ROWS_PER_WRITE = 2000;

    /** No other replica waits for SQLite's rows, and rows that are written together share pages. */
    private static final Duration SQLITE_PAUSE = Duration.ofSeconds(5);

    /** A version beyond the last revision is that of a report which a failover has lost, and must keep no others out. */
    private static final String IF_NEWER = """
             on conflict (node) do update set version = excluded.version, sequence = excluded.sequence,
                received_at = excluded.received_at, doc = excluded.doc,
                written_in = excluded.written_in, written_by = excluded.written_by
            where (excluded.version, excluded.sequence) > (readings.version, readings.sequence)
                or readings.version > (select value from revision)""";

    private final JdbcClient jdbc;
    private final boolean shared;
    private final NodeRegistry registry;
    private final WriteQueue writes;
    private final ChangeFeed feed;
    private final Ticker ticker;
    private final long replica = ThreadLocalRandom.current().nextLong();
    private final Set<String> unsaved = ConcurrentHashMap.newKeySet();
    private volatile long savedAt = System.nanoTime();

    /** PostgreSQL's snapshot from just before the last reading: what that could see has been read. */
    private volatile @Nullable String snapshot;

    @SuppressWarnings("ArrayRecordComponent") // These are never compared.
    private record Row(String node, long version, long sequence, long receivedAt, byte[] doc) {}

    ReadingsRepository(Database database, NodeRegistry registry, WriteQueue writes, ChangeFeed feed, Ticker ticker) {
        jdbc = database.jdbc();
        shared = database.isShared();
        this.registry = registry;
        this.writes = writes;
        this.feed = feed;
        this.ticker = ticker;
    }

    /** Has the node's row brought in line with the registry: written, or deleted if the node has gone. */
    void saveLater(String node) {
        unsaved.add(node);
    }

    @Scheduled(fixedDelay = 250)
    void saveIfDue() {
        if (shared || System.nanoTime() - savedAt >= SQLITE_PAUSE.toNanos()) {
            save();
        }
    }

    @PreDestroy
    void save() {
        savedAt = System.nanoTime();
        // In order, so that two replicas that write the same rows cannot deadlock.
        for (List<String> names : unsaved.stream()
                .sorted()
                .gather(Gatherers.windowFixed(ROWS_PER_WRITE))
                .toList()) {
            names.forEach(unsaved::remove);
            try {
                write(names);
            } catch (DatabaseException triedAgainNextTime) {
                unsaved.addAll(names);
                return;
            }
        }
    }

    /** At a start, and after a restore. {@link NodeRepository} has loaded the reports by now. */
    @Override
    public void load(long afterRevision) {
        if (afterRevision == 0) {
            snapshot = shared ? currentSnapshot() : null;
            jdbc.sql("select * from readings")
                    .query((row, _) -> read(row))
                    .list()
                    .forEach(this::apply);
        }
    }

    /** Reads what other replicas have written since the last call. */
    @Scheduled(fixedDelay = 1000)
    synchronized void follow() {
        String before = snapshot;
        if (before == null) {
            return;
        }
        String now = currentSnapshot();
        List<Row> rows = jdbc.sql("select * from readings where written_by <> ?"
                        + " and not txid_visible_in_snapshot(written_in, (select ?::txid_snapshot))")
                .params(replica, before)
                .query((row, _) -> read(row))
                .list();
        // The reports that these rows go on were committed before them.
        feed.refresh();
        rows.forEach(this::apply);
        snapshot = now;
    }

    private String currentSnapshot() {
        return jdbc.sql("select txid_current_snapshot()::text")
                .query(String.class)
                .single();
    }

    private void write(List<String> names) {
        List<Row> rows = new ArrayList<>();
        for (String name : names) {
            NodeState node = registry.node(name);
            byte[] doc = node == null ? null : node.readings().doc();
            if (node == null) {
                writes.updateUnordered("delete from readings where node = ?", name);
            } else if (doc != null) {
                NodeReadings readings = node.readings();
                rows.add(new Row(
                        name,
                        node.version(),
                        readings.sequence(),
                        readings.receivedAt().toEpochMilli(),
                        doc));
            }
        }
        if (shared) {
            // One statement, so that a replica that freezes half-way holds no locks.
            writes.updateUnordered(
                    "insert into readings select *, txid_current(), ?"
                            + " from unnest(?::text[], ?::bigint[], ?::bigint[], ?::bigint[], ?::bytea[])" + IF_NEWER,
                    replica,
                    rows.stream().map(Row::node).toArray(String[]::new),
                    rows.stream().mapToLong(Row::version).toArray(),
                    rows.stream().mapToLong(Row::sequence).toArray(),
                    rows.stream().mapToLong(Row::receivedAt).toArray(),
                    rows.stream().map(Row::doc).toArray(byte[][]::new));
        } else {
            writes.runUnthrottled(transaction -> transaction.batch(
                    "insert into readings values (?, ?, ?, ?, ?, null, null)" + IF_NEWER,
                    rows,
                    row -> Transaction.row(row.node(), row.version(), row.sequence(), row.receivedAt(), row.doc())));
        }
    }

    private static Row read(ResultSet row) throws SQLException {
        return new Row(
                row.getString("node"),
                row.getLong("version"),
                row.getLong("sequence"),
                row.getLong("received_at"),
                row.getBytes("doc"));
    }

    private void apply(Row row) {
        NodeState node = registry.node(row.node());
        if (node != null && node.version() == row.version() && node.isOlderThan(row.version(), row.sequence())) {
            registry.updateReadings(node.with(node.readings()
                    .withStored(row.sequence(), row.doc(), Instant.ofEpochMilli(row.receivedAt()), ticker.read())));
        }
    }
}
