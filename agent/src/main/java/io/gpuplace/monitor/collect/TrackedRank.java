package io.gpuplace.monitor.collect;

import io.gpuplace.api.Memory;
import io.gpuplace.api.Rank;
import io.gpuplace.api.internal.Ranks;
import io.gpuplace.job.Allocations;
import io.gpuplace.job.JobKey;
import io.gpuplace.machine.CpuSet;
import io.gpuplace.machine.GpuDevice;
import io.gpuplace.monitor.rules.RankFacts;
import io.gpuplace.monitor.usage.MeteredPart;
import io.gpuplace.plan.Slot;
import io.gpuplace.system.linux.ProcessExit;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** One rank's plan, and what has been seen of it. What was seen last stays when the rank ends. */
final class TrackedRank {
    private final int rank;
    private final int localRank;
    private @Nullable Slot slot;
    private boolean planned;
    private boolean slotInUse;
    /** Null until it arrives. */
    private @Nullable RankLife life;

    private Rank.@Nullable Seen seen;
    private @Nullable Memory memory;
    private Map<GpuDevice, Long> contexts = Map.of();
    private Set<Integer> pids = Set.of();
    private CpuSet cpus = CpuSet.EMPTY;

    /** What an earlier run of the agent reported. Used until a claim gives the rank a slot. */
    private @Nullable Rank earlier;

    TrackedRank(int rank, int localRank) {
        this.rank = rank;
        this.localRank = localRank;
    }

    static TrackedRank resume(Rank reported, Instant partStart, @Nullable Instant lastSample) {
        TrackedRank tracked = new TrackedRank(reported.rank(), reported.localRank());
        boolean hasArrived = reported.state() != null || reported.seen() != null;
        tracked.life = hasArrived ? RankLife.resume(reported, partStart, lastSample) : null;
        tracked.earlier = reported;
        tracked.seen = reported.seen();
        tracked.memory = reported.memory();
        return tracked;
    }

    void beginSample() {
        slotInUse = false;
        life().ifPresent(RankLife::beginSample);
    }

    Optional<RankLife> life() {
        return Optional.ofNullable(life);
    }

    /** Its life, which begins at that time unless it has begun. */
    RankLife arrive(Supplier<Instant> start) {
        if (life == null) {
            life = new RankLife(start.get());
        }
        return life;
    }

    /** A plan overrides a hook's record, and a later plan an earlier one, but an ended slot never one in use. */
    void assign(Slot given, boolean byPlan, boolean occupied) {
        if ((byPlan || !planned) && (occupied || !slotInUse)) {
            slot = given;
            planned = byPlan;
        }
        slotInUse |= occupied;
    }

    /** For the record of a pod, which has no process to be seen. */
    void standsFor(String pod) {
        seen = new Rank.Seen(List.of(), null, Allocations.name(pod));
    }

    private boolean isAlive() {
        return life != null && life.isAlive();
    }

    /**
     * @param own the contexts of the rank and its children
     * @param complete whether every GPU and process could be read, so that no context means no memory
     */
    void observe(List<ProcessCollector.Context> own, boolean complete) {
        Map<GpuDevice, Long> held = new LinkedHashMap<>();
        cpus = CpuSet.EMPTY;
        Long used = 0L;
        Long total = 0L;
        for (ProcessCollector.Context context : own) {
            used = plus(used, context.usedBytes());
            total = held.containsKey(context.gpu()) ? total : plus(total, context.totalBytes());
            held.merge(context.gpu(), Objects.requireNonNullElse(context.usedBytes(), 0L), Long::sum);
            cpus = cpus.union(context.cpus());
        }
        contexts = held;
        pids = own.stream()
                .map(context -> context.attribution().process().pid())
                .collect(Collectors.toSet());
        if (!isAlive()) {
            return;
        }
        Long peak = memory == null ? null : memory.peakBytes();
        if (own.isEmpty()) {
            if (memory != null) {
                memory = new Memory(complete ? Long.valueOf(0) : null, memory.totalBytes(), peak);
            }
            return;
        }
        seen = new Rank.Seen(
                held.keySet().stream().map(GpuDevice::toRef).toList(),
                cpus.isEmpty() ? null : cpus.toString(),
                own.getFirst().attribution().pod());
        memory = new Memory(used, total, used == null || (peak != null && peak > used) ? peak : used);
    }

    /** A sum is unknown if any of its parts is. */
    private static @Nullable Long plus(@Nullable Long sum, @Nullable Long part) {
        return sum == null || part == null ? null : sum + part;
    }

    /** Empty once it has ended and holds nothing. */
    Optional<RankFacts> facts(JobKey job, Function<GpuDevice, GpuDevice> numbering) {
        if (!isAlive() && contexts.isEmpty()) {
            return Optional.empty();
        }
        Slot plan = planned ? slot : null;
        return Optional.of(new RankFacts(
                job,
                rank,
                plan == null ? List.of() : plan.gpus().stream().map(numbering).toList(),
                plan == null ? CpuSet.EMPTY : plan.cpus(),
                plan == null ? List.of() : plan.nics(),
                contexts,
                cpus));
    }

    /** What its plan or the scheduler gave it, for as long as it holds that. */
    List<GpuDevice> grantedGpus() {
        return slot != null && slotInUse ? slot.gpus() : List.of();
    }

    /** Empty until it arrives. */
    Optional<MeteredPart.Rank> metered() {
        return life().map(lived -> new MeteredPart.Rank(
                rank,
                lived.startedAt(),
                lived.end().map(ProcessExit::at).orElse(null),
                lived.isAlive() && lived.pid() != null
                        ? Integer.valueOf(lived.pid().intValue())
                        : null,
                slot == null ? List.of() : slot.gpus(),
                planned,
                pids));
    }

    Rank toRank(String node) {
        Rank.Builder unplanned = Rank.builder(rank, node, localRank).planned(false);
        Rank known = slot != null
                ? slot.toRank(rank, node, localRank).planned(planned).build()
                : Objects.requireNonNullElseGet(earlier, unplanned::build);
        if (seen != null && !seen.gpus().isEmpty()) {
            known = Ranks.merge(
                    known,
                    unplanned.gpus(seen.gpus()).cpus(seen.cpus()).seen(seen).build());
        }
        Rank.Builder described = known.toBuilder().memory(memory);
        if (life == null) {
            return described.build();
        }
        if (life.pid() != null || seen != null) {
            Rank.Seen used = Objects.requireNonNullElse(seen, new Rank.Seen(List.of(), null, null));
            described.seen(new Rank.Seen(used.gpus(), used.cpus(), used.pod(), life.pid()));
        }
        return life.describe(described).build();
    }
}
