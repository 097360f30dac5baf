package io.gpuplace.coordinator.job;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.gpuplace.api.Event;
import io.gpuplace.coordinator.http.ProblemException;
import io.gpuplace.coordinator.http.Validate;
import io.gpuplace.coordinator.security.Viewer;
import io.gpuplace.coordinator.store.ChangeFeed;
import io.gpuplace.coordinator.store.ChangeListener;
import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Component;

/** Answers look-ups of jobs and ranks from memory. A rank is kept under its job's revision, so it is never stale. */
@Component
public final class JobCache implements ChangeListener {
    private static final int BYTES_PER_ENTRY = 250;

    /** A task of an array or a component of a heterogeneous job, as squeue shows it, and perhaps a step of that. */
    private static final Pattern SHOWN_ID = Pattern.compile("(\\d+[_+]\\d+)(\\..+|)");

    private final JobRepository jobs;
    private final RankRepository ranks;
    private final AllocationRepository allocations;
    private final ChangeFeed feed;

    /** Entries expire long before the events that would drop them do, in case this replica misses those. */
    private final Cache<String, StoredJob> current = Caffeine.newBuilder()
            .maximumSize(20_000)
            .expireAfterWrite(Duration.ofMinutes(10))
            .executor(Runnable::run)
            .build();

    private final Cache<RankKey, RankRepository.Row> rankRows = Caffeine.newBuilder()
            .maximumWeight(Runtime.getRuntime().maxMemory() / 16)
            .weigher((RankKey key, RankRepository.Row row) -> BYTES_PER_ENTRY + row.json().length)
            .executor(Runnable::run)
            .build();

    private record RankKey(long revision, int rank) {}

    JobCache(JobRepository jobs, RankRepository ranks, AllocationRepository allocations, ChangeFeed feed) {
        this.jobs = jobs;
        this.ranks = ranks;
        this.allocations = allocations;
        this.feed = feed;
    }

    /** The current attempt, unless one is named. Where that is hidden from the viewer, their own newest stands in. */
    @SuppressWarnings("NullAway") // Caffeine keeps nothing when the function returns null.
    public StoredJob job(Viewer viewer, String id, @Nullable Integer attempt) {
        Validate.id("id", id);
        feed.refresh();
        StoredJob job = current.get(id, jobs::findCurrent);
        String ownId = job == null ? ownIdOf(viewer, id) : null;
        if (ownId != null) {
            job = current.get(ownId, jobs::findCurrent);
        }
        if (job != null && viewer.onlyUser() != null && !viewer.sees(job.user())) {
            job = jobs.findNewestOf(job.id(), viewer.onlyUser());
        }
        if (job == null) {
            throw viewer.noSuchJob(id);
        }
        StoredJob wanted = attempt == null || attempt == job.attempt() ? job : jobs.findAttempt(job.id(), attempt);
        if (wanted == null || !viewer.sees(wanted.user())) {
            throw ProblemException.notFound(
                    "job " + id + " has no attempt " + attempt + "; its newest is " + newestAttempt(viewer, job));
        }
        return wanted;
    }

    /** That need not be the current attempt, which nobody else's job can displace while it runs. */
    public int newestAttempt(Viewer viewer, StoredJob job) {
        StoredJob newest =
                viewer.onlyUser() == null ? jobs.findNewest(job.id()) : jobs.findNewestOf(job.id(), viewer.onlyUser());
        return newest == null ? job.attempt() : newest.attempt();
    }

    /** Turns 13_1.0 into 14.0, if 14 is the scheduler's own id for what it shows as 13_1. Otherwise null. */
    @Nullable
    String ownIdOf(Viewer viewer, String shownId) {
        Matcher shown = SHOWN_ID.matcher(shownId);
        StoredAllocation allocation =
                shown.matches() ? allocations.findCurrent(shown.group(1), null, viewer.onlyUser()) : null;
        return allocation == null ? null : allocation.id() + shown.group(2);
    }

    byte[] rankJson(Viewer viewer, String id, @Nullable Integer attempt, int rank) {
        StoredJob job = job(viewer, id, attempt);
        var key = new RankKey(job.revision(), rank);
        RankRepository.Row row = rankRows.getIfPresent(key);
        if (row == null) {
            row = ranks.find(job, rank);
            if (row == null) {
                throw ProblemException.notFound(
                        rank >= 0 && rank < job.size()
                                ? "no node has told of rank " + rank + " of job " + id
                                : "job " + id + " has the ranks 0 to " + (job.size() - 1));
            }
            rankRows.put(key, row);
        }
        return ranks.json(job, row);
    }

    @Override
    public void onEvent(Event event) {
        if (event.kind().equals(Event.JOB)) {
            // This waits for a load that is under way, which may have read the older row.
            current.invalidate(event.subject());
        }
    }

    @Override
    public void reset() {
        current.invalidateAll();
        rankRows.invalidateAll();
    }
}
