package io.gpuplace.monitor.collect;

import io.gpuplace.api.Rank;
import io.gpuplace.placement.claim.Claim;
import io.gpuplace.placement.claim.Holding;
import io.gpuplace.system.linux.Proc;
import io.gpuplace.system.linux.ProcessExit;
import io.gpuplace.system.linux.ProcessId;
import io.gpuplace.system.linux.WaitStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** When one rank started, whether it lives, and when and how it ended. No time in it is made up. */
final class RankLife {
    /** A release is dated before it is written, so a sample may find the slot held a moment after it. */
    private static final Duration RELEASE_DELAY = Duration.ofSeconds(1);

    /** Its processes whose ends are yet to come. A hook's record and a plan may name one each. */
    private final Set<ProcessId> followed = new HashSet<>();

    /** Those of them that it has left behind, whose ends date its own but give it no status. */
    private final Set<ProcessId> leftBehind = new HashSet<>();

    private Instant startedAt;
    private Instant aliveAt;
    private @Nullable ProcessId holder;
    /** Its process as a context on a GPU showed it, which is the rank for as long as it lives, whatever its claim says. */
    private @Nullable ProcessId process;

    /** One that keeps its slot now that its own process has ended. */
    private @Nullable ProcessId descendant;

    private @Nullable Long pid;
    private @Nullable ProcessExit exit;
    private @Nullable Instant releasedAt;
    private boolean slotInUse;
    private boolean alive;
    private boolean endIsAwaited;

    RankLife(Instant startedAt) {
        this.startedAt = startedAt;
        aliveAt = startedAt;
    }

    /** @param lastSample the earlier agent's last that saw its running ranks alive; null if that is unknown */
    static RankLife resume(Rank reported, Instant partStart, @Nullable Instant lastSample) {
        RankLife life = new RankLife(Objects.requireNonNullElse(reported.startedAt(), partStart));
        life.pid = reported.seen() == null ? null : reported.seen().pid();
        if (reported.endedAt() != null) {
            WaitStatus status =
                    WaitStatus.of(reported.exitStatus(), reported.signal()).orElse(null);
            life.exit =
                    new ProcessExit(reported.endedAt(), Boolean.TRUE.equals(reported.endEstimated()), status, false);
        } else if (lastSample != null) {
            life.wasAliveAt(lastSample);
        }
        return life;
    }

    void beginSample() {
        slotInUse = false;
        descendant = null;
    }

    /** @param ownPids whether the claim's pids are the agent's too, and not a container's or an earlier boot's */
    void takesSlot(Claim.RankSlot claimed, Instant claimedAt, @Nullable Holding holding, boolean ownPids) {
        boolean held = holding != null;
        startedAt = claimedAt.isBefore(startedAt) && process == null ? claimedAt : startedAt;
        wasAliveAt(claimedAt);
        if (claimed.holder() != null && (held || !slotInUse)) {
            holder = claimed.holder();
            if (ownPids) {
                follow(claimed.holder());
            }
        }
        slotInUse |= held;
        if (holding != null && holding.descendant() != null) {
            descendant = holding.descendant();
        }
        if (claimed.release() != null) {
            releasedAt = claimed.release().at();
        }
    }

    void runsAs(ProcessId rankProcess) {
        process = rankProcess;
        follow(rankProcess);
    }

    private void follow(ProcessId rankProcess) {
        followed.add(rankProcess);
        pid = (long) rankProcess.pid();
    }

    private void wasAliveAt(Instant time) {
        aliveAt = time.isAfter(aliveAt) ? time : aliveAt;
    }

    boolean isProcess(@Nullable ProcessId other) {
        // After a restart of the agent only the pid is known.
        return other != null
                && (other.equals(holder)
                        || other.equals(process)
                        || (holder == null && process == null && pid != null && pid == other.pid()));
    }

    /** Before {@link #update}, and once the sample's older claims have been applied. */
    boolean isAliveNow(Proc proc) {
        return slotInUse || (process != null && proc.isAlive(process));
    }

    void update(Proc proc, Sample sample) {
        boolean anyLives = false;
        endIsAwaited = false;
        for (ProcessId each : List.copyOf(followed)) {
            ProcessExit noted = sample.exits.noted().get(each);
            if (noted == null && proc.isAlive(each)) {
                anyLives |= !leftBehind.contains(each);
                sample.rankProcesses.add(each);
            } else if (noted == null && sample.exits.awaited().contains(each)) {
                endIsAwaited = true;
            } else {
                followed.remove(each);
                note(noted, leftBehind.remove(each));
            }
        }
        // Children keep a slot. They stand for a rank that has put itself in the background, but not for one that
        // failed.
        alive = (slotInUse && (anyLives || !(endIsAwaited || hasFailed())))
                || (process != null && anyLives && followed.contains(process));
        if (alive) {
            // Not the later of the two: the clock may have been set back.
            aliveAt = sample.time;
            exit = anyLives ? null : exit;
        }
        if (alive && !anyLives && descendant != null) {
            followed.add(descendant);
            leftBehind.add(descendant);
            sample.rankProcesses.add(descendant);
        }
    }

    private void note(@Nullable ProcessExit noted, boolean ofDescendant) {
        if (noted != null && (exit == null || !noted.at().isBefore(exit.at()))) {
            WaitStatus own = exit == null ? null : exit.status();
            exit = ofDescendant ? new ProcessExit(noted.at(), noted.estimated(), own, false) : noted;
        }
    }

    private boolean hasFailed() {
        WaitStatus status = lastExit().status();
        return status != null && !status.isSuccess();
    }

    /** It then has an estimated end, at the last time that it was seen alive. */
    void stopFollowing() {
        alive = false;
        endIsAwaited = false;
        followed.clear();
        leftBehind.clear();
    }

    boolean isAlive() {
        return alive;
    }

    /** It also counts as running for the moment between its end and the news of when and how that came. */
    boolean isRunning() {
        return alive || endIsAwaited;
    }

    Instant startedAt() {
        return startedAt;
    }

    Instant aliveAt() {
        return aliveAt;
    }

    @Nullable
    Long pid() {
        return pid;
    }

    /** Empty while it runs. */
    Optional<ProcessExit> end() {
        return isRunning() ? Optional.empty() : Optional.of(lastExit());
    }

    private ProcessExit lastExit() {
        if (exit != null && !exit.at().isBefore(aliveAt)) {
            return exit;
        }
        if (releasedAt != null && !releasedAt.plus(RELEASE_DELAY).isBefore(aliveAt)) {
            return new ProcessExit(releasedAt.isBefore(aliveAt) ? aliveAt : releasedAt, false, null, false);
        }
        return exit != null
                ? new ProcessExit(aliveAt, true, exit.status(), exit.afterOomKill())
                : new ProcessExit(aliveAt, true, null, false);
    }

    Rank.Builder describe(Rank.Builder rank) {
        rank.startedAt(startedAt).state(isRunning() ? Rank.RUNNING : Rank.ENDED);
        ProcessExit end = end().orElse(null);
        WaitStatus status = end == null ? null : end.status();
        // A clock that was set back can put the end before the start.
        boolean reversed = end != null && end.at().isBefore(startedAt);
        return rank.endedAt(end == null ? null : reversed ? startedAt : end.at())
                .endEstimated(end == null ? null : end.estimated() || reversed)
                .exitStatus(status == null ? null : status.exitStatus())
                .signal(status == null ? null : status.signal());
    }
}
