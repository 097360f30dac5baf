package io.gpuplace.coordinator.store;

import io.gpuplace.api.Event;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.dao.DataAccessException;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;

/**
 * Keeps this process's memory in step with the database, so that reads need no query.
 *
 * <p>What one replica has acknowledged, the others must serve. A replica therefore answers from memory only if it began
 * to poll the database less than a lease ago, and a writer waits one lease between its commit and its acknowledgement.
 * Any read that starts after the acknowledgement then follows a poll that began after the commit. The replicas' clocks
 * need not agree for this. With SQLite there is no other writer, so nobody polls or waits.
 */
@Component
public final class ChangeFeed implements SmartInitializingSingleton {
    private static final long LEASE_NANOS = Duration.ofMillis(20).toNanos();

    private final boolean shared;
    private final ChangeLogRepository log;
    private final DatabaseStatus databaseStatus;
    private final ObjectProvider<ChangeListener> listenerBeans;
    private final ReentrantLock lock = new ReentrantLock();
    private volatile List<ChangeListener> listeners = List.of();
    private volatile long polledAt = System.nanoTime() - LEASE_NANOS;
    private volatile @Nullable DatabaseException outage;
    private long revision;

    ChangeFeed(
            Database database,
            ChangeLogRepository log,
            DatabaseStatus databaseStatus,
            ObjectProvider<ChangeListener> listenerBeans) {
        this.shared = database.isShared();
        this.log = log;
        this.databaseStatus = databaseStatus;
        this.listenerBeans = listenerBeans;
    }

    /** Fills the listeners before the first request. */
    @Override
    public void afterSingletonsInstantiated() {
        listeners = listenerBeans.orderedStream().toList();
        locked(() -> reload(log.revision()));
        databaseStatus.resumed();
    }

    /**
     * Returns once memory holds all that any replica has acknowledged. It also runs unasked, since a poll that gets no
     * answer is noticed only by whoever waits behind it.
     */
    @Scheduled(fixedDelay = 1000)
    public void refresh() {
        long asked = System.nanoTime();
        if (!shared || asked - polledAt < LEASE_NANOS) {
            return;
        }
        DatabaseException failure = outage;
        if (failure != null) {
            throw new DatabaseException(String.valueOf(failure.getMessage()), failure);
        }
        readChanges(asked);
    }

    /** Called often, so that events flow without requests, and the end of an outage is noticed. */
    void poll() {
        if (shared) {
            readChanges(System.nanoTime() + LEASE_NANOS);
        }
    }

    /** Brings memory up to the start of a transaction, which holds the write lock. */
    void onBegin(Transaction transaction) {
        locked(() -> catchUp(transaction.revision()));
    }

    void onCommit(Transaction transaction) {
        locked(() -> {
            // A poll between the commit and this call has read the same changes back already.
            if (revision < transaction.revision()) {
                transaction.afterCommitActions().forEach(Runnable::run);
                transaction.events().forEach(this::announce);
                revision = transaction.revision();
            }
        });
    }

    void awaitOtherReplicas() throws InterruptedException {
        if (shared) {
            Thread.sleep(Duration.ofNanos(LEASE_NANOS).plusMillis(1));
        }
    }

    private void readChanges(long asked) {
        try {
            if (!lock.tryLock(3, TimeUnit.SECONDS)) {
                // Among hundreds of threads one may miss its turn, while another's poll has served for it.
                if (asked - polledAt < LEASE_NANOS) {
                    return;
                }
                throw noteOutage(new DatabaseException("the database does not answer", null));
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new DatabaseException("the coordinator is stopping", e);
        }
        try {
            if (asked - polledAt >= LEASE_NANOS) {
                long began = System.nanoTime();
                catchUp(log.revision());
                polledAt = began;
                outage = null;
            }
        } catch (DataAccessException e) {
            throw noteOutage(DatabaseException.of("the database is away", e));
        } finally {
            lock.unlock();
        }
    }

    private DatabaseException noteOutage(DatabaseException failure) {
        outage = failure;
        databaseStatus.failed(failure);
        return failure;
    }

    private void catchUp(long committed) {
        if (committed < revision) {
            listeners.forEach(ChangeListener::reset);
            reload(committed);
        } else if (committed > revision) {
            listeners.forEach(listener -> listener.load(revision));
            for (Event event : log.eventsAfter(revision)) {
                if (event.id() <= committed) {
                    announce(event);
                }
                // Going on would ask for another page.
                if (event.id() >= committed) {
                    break;
                }
            }
            revision = committed;
        }
    }

    private void reload(long committed) {
        listeners.forEach(listener -> listener.load(0));
        revision = committed;
    }

    private void announce(Event event) {
        listeners.forEach(listener -> listener.onEvent(event));
    }

    private void locked(Runnable action) {
        lock.lock();
        try {
            action.run();
        } finally {
            lock.unlock();
        }
    }
}
