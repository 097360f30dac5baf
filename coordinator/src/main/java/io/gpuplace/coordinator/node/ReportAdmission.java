package io.gpuplace.coordinator.node;

import io.gpuplace.coordinator.http.ProblemException;
import io.gpuplace.coordinator.store.DatabaseStatus;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.springframework.stereotype.Component;

/**
 * Bounds the work on whole reports when thousands come at once, as when a cluster starts. The excess is turned away before
 * it is parsed, and comes again with each node's next sample.
 */
@Component
public final class ReportAdmission {
    /** Parsed, and so large. Enough for one commit to be under way while the next is made ready. */
    public static final int MAX_IN_PROGRESS = 96;

    /** Those and the ones that wait. Fewer than reports have threads, so that readings get through. */
    public static final int MAX_ADMITTED = 320;

    private static final long WAIT_SECONDS = 5;

    private final Semaphore admitted = new Semaphore(MAX_ADMITTED);
    private final Semaphore inProgress = new Semaphore(MAX_IN_PROGRESS, true);
    private final Semaphore cores = new Semaphore(Runtime.getRuntime().availableProcessors());
    private final DatabaseStatus databaseStatus;

    ReportAdmission(DatabaseStatus databaseStatus) {
        this.databaseStatus = databaseStatus;
    }

    static ProblemException busy() {
        return ProblemException.of(503, "the coordinator is busy with other nodes' reports");
    }

    boolean isFull() {
        return admitted.availablePermits() == 0;
    }

    <T> T admit(Supplier<T> work) {
        return with(admitted, 0, () -> with(inProgress, WAIT_SECONDS, work));
    }

    /** Runs work that needs only a CPU. More threads than cores would starve the one writer, and the JIT compiler. */
    <T> T compute(Supplier<T> work) {
        return with(cores, WAIT_SECONDS, work);
    }

    private <T> T with(Semaphore permits, long seconds, Supplier<T> work) {
        try {
            if (!permits.tryAcquire(seconds, TimeUnit.SECONDS)) {
                databaseStatus.turnedReportAway();
                throw busy();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw ProblemException.of(503, "the coordinator is stopping");
        }
        try {
            return work.get();
        } finally {
            permits.release();
        }
    }
}
