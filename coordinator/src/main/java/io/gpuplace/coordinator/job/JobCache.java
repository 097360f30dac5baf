package io.gpuplace.coordinator.job;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.gpuplace.api.Event;
import io.gpuplace.coordinator.http.Problem;
import io.gpuplace.coordinator.http.Require;
import io.gpuplace.coordinator.store.Follower;
import io.gpuplace.coordinator.store.Replica;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Component;

/** Answers look-ups of jobs and ranks from memory. A rank is kept under its job's revision, so it is never stale. */
@Component
final class JobCache implements Follower {
    private static final int BYTES_PER_ENTRY = 250;

    private final JobReader reader;
    private final Replica replica;

    /** Entries expire long before the events that would drop them do, in case this replica misses those. */
    private final Cache<String, Job> newest = Caffeine.newBuilder()
            .maximumSize(20_000)
            .expireAfterWrite(Duration.ofMinutes(10))
            .executor(Runnable::run)
            .build();

    private final Cache<RankKey, JobReader.Row> ranks = Caffeine.newBuilder()
            .maximumWeight(Runtime.getRuntime().maxMemory() / 16)
            .weigher((RankKey key, JobReader.Row row) -> BYTES_PER_ENTRY + row.document().length)
            .executor(Runnable::run)
            .build();

    private record RankKey(long revision, int rank) {}

    JobCache(JobReader reader, Replica replica) {
        this.reader = reader;
        this.replica = replica;
        replica.add(this);
    }

    @SuppressWarnings("NullAway") // Caffeine keeps nothing when the function returns null.
    Job job(String id, @Nullable Integer attempt) {
        Require.id("id", id);
        replica.refresh();
        Job job = newest.get(id, key -> reader.find(key, null));
        if (job == null) {
            throw Problem.notFound("there is no job " + id);
        }
        Job wanted = attempt == null || attempt == job.attempt() ? job : reader.find(id, attempt);
        if (wanted == null) {
            throw Problem.notFound("job " + id + " has no attempt " + attempt + "; its newest is " + job.attempt());
        }
        return wanted;
    }

    byte[] rank(String id, @Nullable Integer attempt, int rank) {
        Job job = job(id, attempt);
        var key = new RankKey(job.revision(), rank);
        JobReader.Row row = ranks.getIfPresent(key);
        if (row == null) {
            row = reader.rank(job, rank);
            if (row == null) {
                throw Problem.notFound(
                        rank >= 0 && rank < job.size()
                                ? "no node has told of rank " + rank + " of job " + id
                                : "job " + id + " has the ranks 0 to " + (job.size() - 1));
            }
            ranks.put(key, row);
        }
        return reader.document(job, row);
    }

    @Override
    public void changed(Event event) {
        if (event.kind().equals(Event.JOB)) {
            // This waits for a load that is under way, which may have read the older row.
            newest.invalidate(event.subject());
        }
    }

    @Override
    public void forget() {
        newest.invalidateAll();
        ranks.invalidateAll();
    }
}
