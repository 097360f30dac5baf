package io.gpuplace.coordinator.store;

import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.DataAccessException;
import org.springframework.dao.DataIntegrityViolationException;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;

/**
 * Runs all writes on one thread, and commits together those that were waiting, so that many share one flush to disk.
 *
 * <p>Each transaction locks the one row of {@code revision}, so the writes of all replicas form a single order, and
 * work never meets a race.
 */
@Component
public final class WriteQueue implements AutoCloseable {
    private static final int MAX_PER_COMMIT = 128;
    private static final Duration TIMEOUT = Duration.ofSeconds(15);

    /** Fewer than requests have threads, so that reads get through. Reports have a limit of their own. */
    public static final int MAX_WAITING = 320;

    private final Database database;
    private final ChangeLogRepository log;
    private final ChangeFeed feed;
    private final DatabaseStatus databaseStatus;
    private final InstantSource clock;
    private final BlockingQueue<Task<?>> queue = new LinkedBlockingQueue<>();
    private final Semaphore permits = new Semaphore(MAX_WAITING);
    private final Thread thread;
    private volatile boolean closed;

    WriteQueue(
            Database database,
            ChangeLogRepository log,
            ChangeFeed feed,
            DatabaseStatus databaseStatus,
            InstantSource clock) {
        this.database = database;
        this.log = log;
        this.feed = feed;
        this.databaseStatus = databaseStatus;
        this.clock = clock;
        thread = Thread.ofPlatform().name("writer").daemon().start(this::serve);
    }

    /** Returns once the work is committed, and every replica serves it. If the work throws, none of it is kept. */
    public <T> T call(Function<Transaction, T> work) {
        databaseStatus.require();
        if (!permits.tryAcquire()) {
            throw new DatabaseException("the database cannot keep up with the writes", null);
        }
        try {
            return submit(work);
        } finally {
            permits.release();
        }
    }

    /** The same for a node's report, which other writes must not keep out. */
    public <T> T callForReport(Function<Transaction, T> work) {
        databaseStatus.require();
        try {
            return submit(work);
        } catch (DatabaseException turnedAway) {
            databaseStatus.turnedReportAway();
            throw turnedAway;
        }
    }

    /** For work on behalf of many nodes, which overload must not keep out. */
    public void runUnthrottled(Consumer<Transaction> work) {
        databaseStatus.require();
        submit(withoutResult(work));
    }

    /** For rows that need no place in the order of the writes. On PostgreSQL it takes no lock but those of its own rows. */
    public void updateUnordered(String statement, Object... arguments) {
        if (!database.isShared()) {
            runUnthrottled(transaction -> transaction.update(statement, arguments));
            return;
        }
        databaseStatus.require();
        try {
            database.template().update(statement, arguments);
        } catch (DataAccessException e) {
            DatabaseException failure = DatabaseException.of("the database takes no writes", e);
            databaseStatus.failed(failure);
            throw failure;
        }
    }

    public void run(Consumer<Transaction> work) {
        call(withoutResult(work));
    }

    /** Commits a step again and again until it changes no row, so that other writes get their turn in between. */
    public void repeatUntilDone(Function<Transaction, Integer> step) {
        int changed;
        do {
            changed = call(step);
        } while (changed > 0);
    }

    /** Follows other replicas' writes, and after a failure finds out whether writes work again. */
    @Scheduled(fixedDelay = 200)
    void pollDatabase() {
        feed.poll();
        if (!databaseStatus.isUp()) {
            submit(withoutResult(log::writeProbe));
            databaseStatus.recovered();
        }
    }

    public int waiting() {
        return queue.size();
    }

    @Override
    public void close() {
        closed = true;
        thread.interrupt();
        try {
            thread.join(TIMEOUT.toMillis());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private static Function<Transaction, Boolean> withoutResult(Consumer<Transaction> work) {
        return transaction -> {
            work.accept(transaction);
            return true;
        };
    }

    private <T> T submit(Function<Transaction, T> work) {
        var task = new Task<>(work);
        queue.add(task);
        try {
            if (!task.done.await(TIMEOUT.toMillis(), TimeUnit.MILLISECONDS) && queue.remove(task)) {
                throw new DatabaseException("the database cannot keep up with the writes", null);
            }
            task.done.await();
            T result = task.outcome();
            feed.awaitOtherReplicas();
            return result;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new DatabaseException("the coordinator is stopping", e);
        }
    }

    private void serve() {
        while (!closed) {
            List<Task<?>> tasks = new ArrayList<>();
            try {
                tasks.add(queue.take());
                queue.drainTo(tasks, MAX_PER_COMMIT - 1);
                commitAll(tasks);
            } catch (InterruptedException stopping) {
                return;
            } catch (SQLException | DataAccessException e) {
                DatabaseException failure = DatabaseException.of("the database takes no writes", e);
                databaseStatus.failed(failure);
                queue.drainTo(tasks);
                tasks.forEach(task -> task.fail(failure));
            } catch (RuntimeException e) {
                tasks.forEach(task -> task.fail(e));
            } finally {
                tasks.forEach(task -> task.done.countDown());
            }
        }
    }

    private void commitAll(List<Task<?>> tasks) throws SQLException {
        try (Connection connection = database.writer().getConnection()) {
            database.bind(connection);
            try {
                connection.setAutoCommit(false);
                List<Task<?>> left = new ArrayList<>(tasks);
                while (!left.isEmpty()) {
                    commitOrDropOne(connection, left);
                }
            } catch (SQLException | DataAccessException e) {
                // SQLite rolls back by itself when the disk is full, which leaves its driver confused.
                database.writer().evictConnection(connection);
                throw e;
            } finally {
                database.unbind();
            }
        }
    }

    /** Commits the tasks and empties the list; or, if one fails half-way, rolls back and removes only that one. */
    private void commitOrDropOne(Connection connection, List<Task<?>> tasks) throws SQLException {
        var transaction = new Transaction(database, log.lockRevision(), clock.instant());
        feed.onBegin(transaction);
        for (int i = 0; i < tasks.size(); i++) {
            if (!tasks.get(i).runIn(transaction)) {
                connection.rollback();
                tasks.remove(i);
                return;
            }
        }
        transaction.writeDeferred();
        log.append(transaction);
        connection.commit();
        feed.onCommit(transaction);
        tasks.clear();
    }

    private static final class Task<T> {
        private final Function<Transaction, T> work;
        private final CountDownLatch done = new CountDownLatch(1);
        private @Nullable T result;
        private @Nullable RuntimeException failure;

        Task(Function<Transaction, T> work) {
            this.work = work;
        }

        /** Returns whether the transaction is still fit to commit. */
        boolean runIn(Transaction transaction) {
            int before = transaction.changes();
            failure = null;
            try {
                result = work.apply(transaction);
                return true;
            } catch (DataIntegrityViolationException e) {
                // One request's data is at fault, which must not pass for an outage.
                failure = new IllegalStateException("the database refused a value", e);
                return false;
            } catch (DataAccessException e) {
                throw e;
            } catch (RuntimeException e) {
                failure = e;
                return transaction.changes() == before;
            }
        }

        void fail(RuntimeException cause) {
            failure = cause;
        }

        T outcome() {
            if (failure != null) {
                throw failure;
            }
            return Objects.requireNonNull(result);
        }
    }
}
