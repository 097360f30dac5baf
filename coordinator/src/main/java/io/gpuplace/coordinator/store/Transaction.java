package io.gpuplace.coordinator.store;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.gpuplace.api.Event;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.RowCallbackHandler;

/**
 * The one write that is under way on any replica, shared by the work that was waiting when it began. All changes to the
 * database go through it, and queries on its thread see them.
 *
 * <p>Work may be rolled back and run again, so it changes memory only through {@link #afterCommit}.
 */
public final class Transaction {
    private static final int MAX_DEFERRED_BYTES = 1 << 20;

    /** Roughly what a deferred row takes of the heap, besides its documents. */
    private static final int BYTES_PER_ROW = 256;

    private final JdbcTemplate jdbc;
    private final boolean postgres;
    private final Instant now;
    private final Map<String, List<@Nullable Object[]>> deferred = new HashMap<>();
    private final Set<Object> deferredKeys = new HashSet<>();
    private final List<Event> events = new ArrayList<>();
    private final List<Runnable> afterCommitActions = new ArrayList<>();
    private final Map<Object, Object> staged = new HashMap<>();
    private long revision;
    private int changes;
    private long deferredBytes;

    Transaction(Database database, long revision, Instant now) {
        this.jdbc = database.template();
        this.postgres = database.isShared();
        this.revision = revision;
        this.now = Instant.ofEpochMilli(now.toEpochMilli());
    }

    public Instant now() {
        return now;
    }

    /** A number above every one that any replica has used. */
    public long nextRevision() {
        return ++revision;
    }

    /** A statement's arguments as the schema keeps them: times in milliseconds, and flags as 0 or 1. */
    public static @Nullable Object[] row(@Nullable Object... values) {
        @Nullable Object[] row = values.clone();
        for (int i = 0; i < row.length; i++) {
            if (row[i] instanceof Instant time) {
                row[i] = time.toEpochMilli();
            } else if (row[i] instanceof Boolean flag) {
                row[i] = flag ? 1 : 0;
            }
        }
        return row;
    }

    @CanIgnoreReturnValue
    public int update(String statement, @Nullable Object... arguments) {
        changes++;
        return jdbc.update(statement, row(arguments));
    }

    public <T> void batch(String statement, Collection<T> items, Function<T, @Nullable Object[]> toRow) {
        if (!items.isEmpty()) {
            changes++;
            jdbc.batchUpdate(statement, items.stream().map(toRow).toList());
        }
    }

    /**
     * Writes one row by the time of the commit, in a batch with those of other work. On a busy machine, the number of round
     * trips decides how many reports a second can be committed.
     *
     * @param key names the row. Work that reads it, or changes it in another way, must call {@link #flush} first.
     */
    public void updateLater(Object key, String statement, @Nullable Object... arguments) {
        changes++;
        flush(key);
        deferredKeys.add(key);
        deferred.computeIfAbsent(statement, _ -> new ArrayList<>()).add(row(arguments));
        deferredBytes += BYTES_PER_ROW;
        for (Object argument : arguments) {
            deferredBytes += argument instanceof byte[] document ? document.length : 0;
        }
        if (deferredBytes >= MAX_DEFERRED_BYTES) {
            writeDeferred();
        }
    }

    /** Makes sure that the database has this row, if it was given to {@link #updateLater}. */
    public void flush(Object key) {
        if (deferredKeys.contains(key)) {
            writeDeferred();
        }
    }

    /** Reads a job's rows that have one of these keys in a column which is unique within the job. */
    public void eachOfJob(String table, long job, String column, Collection<?> keys, RowCallbackHandler handler) {
        // Given a plain list, PostgreSQL expects a job to be small, and reads all of its rows.
        String query = postgres
                ? "select found.* from (values (?)" + ",(?)".repeat(keys.size() - 1)
                        + ") wanted cross join lateral (select * from " + table + " where " + column
                        + " = wanted.column1 and job = ? limit 1) found"
                : "select * from " + table + " where " + column + " in (?" + ",?".repeat(keys.size() - 1)
                        + ") and job = ?";
        jdbc.query(query, handler, Stream.concat(keys.stream(), Stream.of(job)).toArray());
    }

    /** Tells every replica, and their readers, of a change. */
    public void announce(String kind, String subject, String change) {
        changes++;
        events.add(new Event(nextRevision(), kind, subject, change, now));
    }

    public void afterCommit(Runnable action) {
        changes++;
        afterCommitActions.add(action);
    }

    /** Lets later work in this transaction see what will be in memory after the commit. */
    public void stage(Object key, Object value) {
        changes++;
        staged.put(key, value);
    }

    public <T> @Nullable T staged(Object key, Class<T> type) {
        return type.cast(staged.get(key));
    }

    /** Makes sure that the database has every row that was given to {@link #updateLater}. */
    public void writeDeferred() {
        deferred.forEach(jdbc::batchUpdate);
        deferred.clear();
        deferredKeys.clear();
        deferredBytes = 0;
    }

    long revision() {
        return revision;
    }

    int changes() {
        return changes;
    }

    List<Event> events() {
        return events;
    }

    List<Runnable> afterCommitActions() {
        return afterCommitActions;
    }
}
