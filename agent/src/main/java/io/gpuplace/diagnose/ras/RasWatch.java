package io.gpuplace.diagnose.ras;

import io.gpuplace.api.internal.evidence.NcclCounts;
import io.gpuplace.api.internal.evidence.NcclCounts.Communicator;
import io.gpuplace.base.Pause;
import io.gpuplace.base.Refusal;
import io.gpuplace.base.Text;
import io.gpuplace.system.linux.Proc;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Looks at a job's counts again and again, and sums up what it saw. Another thread may read that at any time. */
public final class RasWatch {
    public static final String ADDRESS = "NCCL_RAS_ADDR";

    private static final int USUAL_PORT = 28028;

    /** A large job's answer is costly to it, so it is asked for a quarter of the time at most. */
    private static final int PAUSE_PER_ANSWER = 3;

    private static final Duration PAUSE_AFTER_FAILURE = Duration.ofMillis(100);

    private final Proc proc;
    private final int size;
    private final Map<Integer, Integer> ranksByPid;
    private final int port;
    private final RasPolicy policy;
    private final Map<Integer, Integer> timesAwaited = new HashMap<>();
    private volatile @Nullable NcclCounts counts;
    private volatile String failure = "it did not answer";
    private volatile boolean gaveUp;
    private volatile long unansweredMillis;
    private Map<Integer, Long> totals = Map.of();
    private long firstAt;
    private long changedAt;
    private long answeredAt;
    private boolean hasMissingRanks;

    /**
     * @param size of the job; 0 if that is unknown
     * @param environment that of one of its ranks
     */
    public RasWatch(
            Proc proc, int size, Map<Integer, Integer> ranksByPid, Map<String, String> environment, RasPolicy policy) {
        this.proc = proc;
        this.size = size;
        this.ranksByPid = Map.copyOf(ranksByPid);
        this.policy = policy;
        String address = environment.getOrDefault(ADDRESS, "");
        port = Text.natural(Text.split(address, ':').getLast()).orElse(USUAL_PORT);
    }

    /** Null until there have been two answers to compare, and if they stood still but then ceased for longer. */
    public @Nullable NcclCounts counts() {
        NcclCounts known = counts;
        return known != null && known.looks() > 1 && (known.advanced() || unansweredMillis <= known.millis())
                ? known
                : null;
    }

    /** Whether it stopped asking before the watch was over. */
    public boolean gaveUp() {
        return gaveUp;
    }

    /** Why there are no counts, or why it gave up, as a clause. */
    public String failure() {
        return failure;
    }

    /** @param allRanksRunHere asked before each look */
    public void watchWhile(BooleanSupplier watching, BooleanSupplier allRanksRunHere) {
        // NCCL gives the pids that the processes have inside their container.
        Map<Integer, Integer> byInnerPid = new HashMap<>();
        ranksByPid.forEach((pid, rank) -> byInnerPid.put(proc.innermostPid(pid).orElse(pid), rank));
        try {
            RasClient client = new RasClient(new RasPort(proc, ranksByPid.keySet(), port), policy);
            while (watching.getAsBoolean()) {
                long began = System.nanoTime();
                try {
                    String text = client.status(hasMissingRanks || !allRanksRunHere.getAsBoolean());
                    RasAnswer answer = RasAnswer.parse(text, size, byInnerPid);
                    // Ranks go missing for a moment whenever a job that moves makes or destroys a communicator.
                    if (add(answer).advanced()
                            && client.isFragile()
                            && answer.communicators().size() > 1) {
                        throw Refusal.missing("NCCL 2.28 can crash while one of several communicators is made or"
                                + " destroyed, so it was left alone once the job moved, and no slow rank can be named");
                    }
                    Pause.of(Duration.ofNanos(PAUSE_PER_ANSWER * (System.nanoTime() - began)));
                } catch (IOException lost) {
                    failure = "it did not answer: " + Refusal.reason(lost);
                    unansweredMillis = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - answeredAt);
                    Pause.of(PAUSE_AFTER_FAILURE);
                }
                // At random, or the looks could keep step with the job and always see the same moment.
                Pause.of(Duration.ofMillis(ThreadLocalRandom.current().nextInt(2 * policy.meanPauseMillis)));
            }
        } catch (Refusal refusal) {
            failure = refusal.getMessage();
            gaveUp = true;
            // Counts that broke off say nothing of the rest of the watch, unless they show that the job moves.
            NcclCounts known = counts;
            counts = known != null && known.advanced() ? known : null;
        }
    }

    private NcclCounts add(RasAnswer answer) {
        long now = System.nanoTime();
        NcclCounts before = counts;
        List<Communicator> communicators = answer.communicators();
        Map<Integer, Long> earlier = totals;
        totals = communicators.stream()
                .flatMap(communicator -> communicator.launched().entrySet().stream())
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue, Long::sum));
        // Only ranks that answered both times count.
        boolean changed = totals.entrySet().stream()
                .anyMatch(total -> total.getValue() > earlier.getOrDefault(total.getKey(), Long.MAX_VALUE));
        answeredAt = now;
        unansweredMillis = 0;
        firstAt = before == null ? now : firstAt;
        changedAt = before == null || changed ? now : changedAt;
        hasMissingRanks |= answer.hasMissingRanks();
        Set<Integer> awaited = NcclCounts.awaited(communicators);
        if (awaited.size() <= NcclCounts.few(totals.size())) {
            awaited.forEach(rank -> timesAwaited.merge(rank, 1, Integer::sum));
        }
        NcclCounts after = new NcclCounts(
                answer.version(),
                totals.size(),
                before == null ? 1 : before.looks() + 1,
                TimeUnit.NANOSECONDS.toMillis(now - firstAt),
                changed || (before != null && before.advanced()),
                TimeUnit.NANOSECONDS.toMillis(now - changedAt),
                timesAwaited,
                communicators.stream().filter(each -> !each.allLevelAndWell()).toList());
        counts = after;
        return after;
    }
}
