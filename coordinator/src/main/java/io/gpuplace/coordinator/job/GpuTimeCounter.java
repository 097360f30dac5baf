package io.gpuplace.coordinator.job;

import io.gpuplace.coordinator.store.WriteQueue;
import java.util.List;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;

/** Stores the GPU time of allocations that have ended. That only makes sums quicker: it changes none of them. */
@Component
public final class GpuTimeCounter {
    private final GpuTimeRepository times;
    private final WriteQueue writes;

    GpuTimeCounter(GpuTimeRepository times, WriteQueue writes) {
        this.times = times;
        this.writes = writes;
    }

    /** A second at a time, so that the other background work gets its turn however long the history is. */
    @Scheduled(initialDelayString = "5s", fixedDelayString = "2s")
    public void run() {
        long deadline = System.nanoTime() + 1_000_000_000;
        while (System.nanoTime() - deadline < 0 && !times.findCountable().isEmpty()) {
            writes.run(transaction -> {
                // The ranks that this commit's earlier work has brought must be counted too.
                transaction.writeDeferred();
                List<Long> allocations = times.findCountable();
                if (!allocations.isEmpty()) {
                    times.count(transaction, allocations);
                }
            });
        }
    }
}
