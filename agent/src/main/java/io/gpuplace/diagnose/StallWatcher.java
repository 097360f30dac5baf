package io.gpuplace.diagnose;

import io.gpuplace.api.AllocationRef;
import io.gpuplace.api.CoordinatorClient;
import io.gpuplace.api.Placement;
import io.gpuplace.api.ReportReply;
import io.gpuplace.api.internal.evidence.Evidence;
import io.gpuplace.api.internal.evidence.NcclCounts;
import io.gpuplace.api.internal.evidence.NodeEvidence;
import io.gpuplace.diagnose.ras.RasPolicy;
import io.gpuplace.job.Allocations;
import io.gpuplace.job.JobKey;
import io.gpuplace.monitor.JobListener;
import io.gpuplace.monitor.ResidentAgent;
import io.gpuplace.monitor.collect.GpuFaults;
import io.gpuplace.monitor.collect.LocalRank;
import io.gpuplace.monitor.collect.PartRanks;
import io.gpuplace.monitor.collect.Sample;
import io.gpuplace.system.node.LocalNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * The resident agent's share in {@code why} and {@code job-stalled}. It watches a job's part closely when its user asks, or
 * when the part has stood still for long, and hands on what it saw. It takes no stacks and asks for no dumps, which would
 * be done with root's rights.
 */
public final class StallWatcher implements JobListener {
    private static final Logger LOG = Logger.getLogger(ResidentAgent.class.getPackageName() + ".stalls");
    private static final Duration UNASKED_WATCH = Duration.ofSeconds(3);
    private static final Duration MAX_WATCH = Duration.ofMinutes(1);

    /** Watches at one time. Each kind has room of its own, so that no user can keep others' jobs from being looked at. */
    private static final int MAX_UNASKED = 2;

    private static final int MAX_ASKED = 4;
    private static final int MAX_ASKED_PER_USER = 2;

    /** A launch that has ended may start again, as under torchrun, and must then not pass for still. */
    private static final Duration ENDED_KEPT = Duration.ofHours(1);

    private static final int MAX_DOUBLINGS = 5;

    private final LocalNode node;
    private final Duration stallAfter;
    private final EvidenceSink sink;
    private final Executor threads;
    private final Ticker ticker;
    private final Map<JobKey, Part> parts = new HashMap<>();
    private volatile @Nullable Sample latest;

    /** The users of the jobs that are being watched, once for each watch. */
    private final List<String> unaskedWatches = new ArrayList<>();

    private final List<String> askedWatches = new ArrayList<>();

    /** Nanoseconds that only go forward. */
    interface Ticker {
        long read();
    }

    private static final class Part {
        Stillness stillness;
        long seenAt;
        boolean running = true;

        /** Whether the coordinator may hold evidence that it stands still. */
        boolean toldStill;

        /** When to look at it next, as a length of stillness; null for not until it has moved. */
        @Nullable
        Duration due;

        /** How often a close look has shown it to move after all. */
        int falseAlarms;

        boolean watchedUnasked;
        long lastInspection;

        Part(long now, Duration due) {
            stillness = new Stillness(now);
            this.due = due;
        }
    }

    /** @param client null to log the stalls of jobs that have no other node */
    public StallWatcher(LocalNode node, Duration stallAfter, @Nullable CoordinatorClient client) {
        this(
                node,
                stallAfter,
                client == null ? new StallLog(LOG) : new EvidenceSender(client, node.name(), LOG),
                work -> Thread.ofPlatform().daemon().name("job-watch").start(work),
                System::nanoTime);
    }

    StallWatcher(LocalNode node, Duration stallAfter, EvidenceSink sink, Executor threads, Ticker ticker) {
        this.node = node;
        this.stallAfter = stallAfter;
        this.sink = sink;
        this.threads = threads;
        this.ticker = ticker;
    }

    @Override
    public synchronized void sampled(Sample sample) {
        if (sample.jobs == null) {
            return;
        }
        long now = ticker.read();
        Set<JobKey> running = new HashSet<>();
        for (Placement job : sample.jobs) {
            if (Placement.RUNNING.equals(job.state()) && !isAllocation(job) && running.add(JobKey.of(job))) {
                follow(job, sample, now);
            }
        }
        parts.forEach((job, part) -> {
            if (part.running && !running.contains(job)) {
                part.running = false;
                sink.ended(job);
            }
        });
        parts.values().removeIf(part -> !part.running && (!part.toldStill || now - part.seenAt > ENDED_KEPT.toNanos()));
        latest = sample;
    }

    private static boolean isAllocation(Placement job) {
        AllocationRef allocation = job.allocation();
        return allocation != null && (allocation.id() + Allocations.EXTERN).equals(job.id());
    }

    private void follow(Placement job, Sample sample, long now) {
        JobKey key = JobKey.of(job);
        Part part = parts.computeIfAbsent(key, _ -> new Part(now, stallAfter));
        boolean restarted = !part.running;
        part.running = true;
        part.seenAt = now;
        // A rank on its own has nobody to wait for.
        if (job.size() == 1 && !Boolean.TRUE.equals(job.sizeUnknown())) {
            return;
        }
        // An earlier run of the agent may have said so.
        part.toldStill |= latest == null;
        if (restarted) {
            part.stillness = new Stillness(now);
        }
        Supplier<List<LocalRank>> ranks = () -> PartRanks.of(job, sample, node.proc());
        if (part.stillness.update(job, sample.driver.devices(), ranks, node.proc(), now) || restarted) {
            part.due = stallAfter;
            tellMoves(key, part);
        } else if (part.due != null
                && part.stillness.length(now).compareTo(part.due) >= 0
                && !part.watchedUnasked
                && unaskedWatches.size() < MAX_UNASKED) {
            part.watchedUnasked = true;
            Duration time = Collections.min(List.of(UNASKED_WATCH, stallAfter));
            watch(job, sample, time, RasPolicy.UNASKED, evidence -> noteStall(key, part, evidence));
        }
    }

    private void tellMoves(JobKey job, Part part) {
        if (part.toldStill) {
            part.toldStill = false;
            sink.add(job, NodeEvidence.UNASKED, null);
        }
    }

    private void noteStall(JobKey job, Part part, Evidence evidence) {
        Duration still = part.stillness.lengthAsSeenIn(evidence.processes(), ticker.read());
        part.watchedUnasked = false;
        if (!part.running || still.compareTo(stallAfter) < 0) {
            part.stillness = new Stillness(ticker.read());
            tellMoves(job, part);
            return;
        }
        NcclCounts counts = evidence.nccl();
        if (counts != null && counts.advanced()) {
            // Its kernels are too small to show. It is asked ever more seldom.
            part.falseAlarms = Math.min(MAX_DOUBLINGS, part.falseAlarms + 1);
            part.stillness = new Stillness(ticker.read());
            part.due = stallAfter.multipliedBy(1L << part.falseAlarms);
            tellMoves(job, part);
            return;
        }
        // Where no GPU spins, any change of the processes counts as a move, so one look is enough.
        part.due = part.stillness.gpuSpins() ? still.plus(stallAfter) : null;
        part.toldStill = true;
        sink.add(job, NodeEvidence.UNASKED, withHistory(evidence, still, Duration.ZERO));
    }

    @Override
    public synchronized void replied(ReportReply reply) {
        Sample sample = latest;
        for (ReportReply.Inspect asked : reply.inspections()) {
            JobKey key = new JobKey(asked.id(), asked.launch(), asked.user());
            Part part = parts.get(key);
            if (sample == null
                    || part == null
                    || part.lastInspection == asked.inspection()
                    || !hasRoomFor(key.user())) {
                continue;
            }
            part.lastInspection = asked.inspection();
            Duration time = Duration.ofMillis(Math.clamp(asked.millis(), 1, MAX_WATCH.toMillis()));
            Duration wanted = Duration.ofMillis(asked.wantedMillis());
            Objects.requireNonNull(sample.jobs).stream()
                    .filter(job -> JobKey.of(job).equals(key))
                    .findFirst()
                    .ifPresent(job -> watch(
                            job,
                            sample,
                            time,
                            RasPolicy.AGENT_FOR_USER,
                            evidence -> sink.add(
                                    key,
                                    asked.inspection(),
                                    withHistory(
                                            evidence,
                                            part.stillness.lengthAsSeenIn(evidence.processes(), ticker.read()),
                                            wanted))));
        }
        sink.retry();
    }

    private boolean hasRoomFor(String user) {
        return askedWatches.size() < MAX_ASKED && Collections.frequency(askedWatches, user) < MAX_ASKED_PER_USER;
    }

    /** @param then is called under this object's lock */
    private void watch(Placement job, Sample sample, Duration time, RasPolicy policy, Consumer<Evidence> then) {
        List<String> watches = policy == RasPolicy.UNASKED ? unaskedWatches : askedWatches;
        String user = JobKey.of(job).user();
        watches.add(user);
        threads.execute(() -> {
            try {
                LocalJob local = new LocalJob(JobKey.of(job), PartRanks.of(job, sample, node.proc()));
                // Any one process answers for the whole job. Two nodes ask, in case the first has lost its ranks.
                boolean asksNccl =
                        local.ranks().stream().anyMatch(rank -> rank.rank() == 0 || rank.rank() == job.size() - 1);

                Evidence evidence = JobWatcher.watch(
                        node,
                        local,
                        () -> Objects.requireNonNull(latest).driver,
                        () -> GpuFaults.of(sample),
                        new JobWatcher.Options(time, asksNccl ? policy : null, false, null));
                synchronized (this) {
                    then.accept(evidence);
                }
            } finally {
                synchronized (this) {
                    watches.remove(user);
                }
            }
        });
    }

    /** @param still how long the part has stood still by now */
    private static Evidence withHistory(Evidence evidence, Duration still, Duration wanted) {
        Evidence.Watch watch = Objects.requireNonNull(evidence.watch());
        long before = Math.max(0, still.toMillis() - watch.millis());
        boolean tooShort = before + watch.millis() < wanted.toMillis() * 8 / 10;
        return new Evidence(
                new Evidence.Watch(watch.size(), watch.startMillis(), watch.millis(), before, tooShort, List.of()),
                evidence.processes(),
                evidence.nccl(),
                List.of(),
                List.of(),
                List.of(),
                evidence.notes());
    }
}
