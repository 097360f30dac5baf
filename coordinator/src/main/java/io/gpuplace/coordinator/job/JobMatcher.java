package io.gpuplace.coordinator.job;

import io.gpuplace.api.Placement;
import io.gpuplace.api.Rank;
import io.gpuplace.coordinator.http.ProblemException;
import io.gpuplace.coordinator.store.Transaction;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Service;

/**
 * Decides which job an update belongs to. Launchers reuse their ids, and some give nothing else that tells two launches
 * apart, so an update that contradicts the jobs with its key begins another.
 */
@Service
final class JobMatcher {
    /** A job that finished this long before an update began takes no more ranks. */
    private static final Duration MAX_START_SPREAD = Duration.ofHours(1);

    private final JobRepository jobs;
    private final PartRepository parts;
    private final RankRepository ranks;

    /** What a job holds under the numbers of an update's ranks. */
    private enum Overlap {
        /** Those very ranks. */
        SAME,
        NOTHING,
        /** Ranks that lived at another time. */
        OTHER_LAUNCH,
        /** Ranks that another node's agent says are running there. */
        OTHER_NODE
    }

    JobMatcher(JobRepository jobs, PartRepository parts, RankRepository ranks) {
        this.jobs = jobs;
        this.parts = parts;
        this.ranks = ranks;
    }

    /**
     * The stored job, or an empty one that is still to be saved.
     *
     * @throws ProblemException if a client contradicts a stored job, and shows no sign of being another launch
     */
    StoredJob match(Transaction transaction, JobUpdate update) {
        StoredJob withRoom = null;
        boolean contested = false;
        for (StoredJob job : candidates(update)) {
            switch (overlap(transaction, job, update)) {
                case SAME -> {
                    return job;
                }
                case NOTHING -> withRoom = withRoom == null && !endedLongBefore(job, update) ? job : withRoom;
                case OTHER_NODE -> contested = true;
                case OTHER_LAUNCH -> {}
            }
        }
        return withRoom != null ? withRoom : nextAttempt(transaction, update, contested);
    }

    /** Whether something in this state, with this end, may have been alive at a time. */
    static boolean isLiveAt(String state, @Nullable End end, Instant time) {
        return state.equals(Placement.FINISHED)
                ? end != null && end.at().isAfter(time)
                : !state.equals(Placement.PLACED);
    }

    /** Those with the update's key, user, size and allocation, the nearest in time first. */
    private List<StoredJob> candidates(JobUpdate update) {
        Instant start = update.startedAt();
        Comparator<StoredJob> nearest = Comparator.comparing(job -> start == null
                ? Duration.ZERO
                : Duration.between(start, job.startedAt()).abs());
        return jobs.findLaunchesNear(update).stream()
                .filter(job ->
                        AllocationRefs.agree(job.allocationRef(), update.head().allocation()))
                .sorted(nearest.thenComparing(StoredJob::pk, Comparator.reverseOrder()))
                .toList();
    }

    private Overlap overlap(Transaction transaction, StoredJob job, JobUpdate update) {
        String reporter = update.reporter();
        if (reporter == null && update.startedAt() == null) {
            return Overlap.SAME;
        }
        // A client's ranks can be too many to compare. An agent's are all in its first batch.
        Iterator<List<Rank>> batches = update.ranks().iterator();
        List<Rank> sent = batches.hasNext() ? batches.next() : List.of();
        Map<String, Boolean> confirmedByNode = ranks.findNodes(transaction, job, sent);
        if (confirmedByNode.isEmpty()) {
            return Overlap.NOTHING;
        }
        Overlap overlap = Overlap.SAME;
        for (Map.Entry<String, JobPart> entry :
                parts.find(transaction, job, confirmedByNode.keySet()).entrySet()) {
            JobPart part = entry.getValue();
            boolean elsewhere = reporter != null
                    && !reporter.equals(entry.getKey())
                    && confirmedByNode.getOrDefault(entry.getKey(), false);
            if (elsewhere && part.state().equals(Placement.RUNNING)) {
                return Overlap.OTHER_NODE;
            }
            if (elsewhere || livedAtAnotherTime(part, update)) {
                overlap = Overlap.OTHER_LAUNCH;
            }
        }
        return overlap;
    }

    private static boolean livedAtAnotherTime(JobPart part, JobUpdate update) {
        Instant start = update.startedAt();
        Instant end = update.state().equals(Placement.FINISHED) ? update.head().endedAt() : null;
        if (start == null) {
            return false;
        }
        return (part.isFinished() && part.end() != null && part.end().at().isBefore(start))
                || (end != null
                        && part.startedAt() != null
                        && end.isBefore(part.startedAt())
                        && start.isBefore(part.startedAt()));
    }

    private static boolean endedLongBefore(StoredJob job, JobUpdate update) {
        Instant start = update.startedAt();
        return start != null && job.isFinished() && !isLiveAt(job.state(), job.end(), start.minus(MAX_START_SPREAD));
    }

    private StoredJob nextAttempt(Transaction transaction, JobUpdate update, boolean contested) {
        Placement head = update.head();
        Instant start = Objects.requireNonNullElse(
                head.startedAt(), Objects.requireNonNullElse(head.endedAt(), transaction.now()));
        StoredJob newest = jobs.findNewest(update.id());
        StoredJob primary = newest == null || !newest.secondary() ? newest : jobs.findNewestPrimary(update.id());
        boolean anotherUsers = primary != null && !update.mayBeOf(primary.user());
        if (primary != null && update.reporter() == null && !update.state().equals(Placement.RUNNING)) {
            requireNoContradiction(update);
            if (anotherUsers && update.onlyUser() != null && primary.isRunning()) {
                throw ProblemException.at(
                        403,
                        "id",
                        "another user's job " + update.id() + " is running. Choose another id with GPUPLACE_JOB_ID.");
            }
        }
        boolean taken = primary != null && anotherUsers && isLiveAt(primary.state(), primary.end(), start);
        boolean secondary = contested || (taken && !AllocationRefs.ownsStepId(head.allocation(), update.id()));
        return StoredJob.empty(
                transaction.nextRevision(), update, newest == null ? 1 : newest.attempt() + 1, secondary, start);
    }

    /** An update that neither runs nor began later is more likely a client's mistake than another launch. */
    private void requireNoContradiction(JobUpdate update) {
        StoredJob old = jobs.findLastLaunch(update.id(), update.launch());
        Instant start = update.startedAt();
        if (old == null || (start != null && start.isAfter(old.startedAt()))) {
            return;
        }
        String launch = "this launch of job " + old.id();
        String advice = ". Another launch needs a 'launch' key of its own.";
        if (!update.mayBeOf(old.user())) {
            throw update.onlyUser() != null
                    ? ProblemException.at(403, "user", "job " + old.id() + " is not " + update.onlyUser() + "'s")
                    : ProblemException.at(
                            409,
                            "user",
                            launch + " belongs to " + old.user() + ", not "
                                    + update.head().user() + advice);
        }
        int size = update.head().size();
        if (size != old.size() && !update.sizeUnknown() && !old.sizeUnknown()) {
            throw ProblemException.at(409, "size", launch + " has " + old.size() + " ranks, not " + size + advice);
        }
    }
}
