package io.gpuplace.monitor.usage;

import io.gpuplace.machine.GpuDevice;
import io.gpuplace.system.gpu.GpuSample;
import io.gpuplace.system.linux.Proc;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Divides the interval since the last sample among the node's ranks and jobs, and adds it to their meters. */
public final class UsageRecorder {
    /** A longer gap is a step of the clock or a suspended machine, and stays unmeasured. */
    private static final Duration MAX_DELAY = Duration.ofMinutes(1);

    private final Proc proc;
    private final Duration interval;
    private final int stepSeconds;
    private Map<String, GpuSample> lastDevices = Map.of();
    private Map<Integer, Object> lastHolders = Map.of();
    private Instant lastTime = Instant.EPOCH;

    /** Since then every context has been seen, so a rank that has only now been found had none. */
    private Instant watchedSince = Instant.EPOCH;

    /** It begins at random, so that the nodes of one job take turns to send their summaries. */
    private long samples = ThreadLocalRandom.current().nextInt(1 << 20);

    private int summariesEvery = 1;

    public UsageRecorder(Proc proc, Duration interval) {
        this.proc = proc;
        this.interval = interval;
        stepSeconds = (int) Math.ceilDiv(interval.toMillis(), 1000);
    }

    /** Lets running jobs' summaries fall due in only one of this many samples. */
    public void summariesEvery(int count) {
        summariesEvery = Math.max(1, count);
    }

    /** @param complete whether every GPU and process could be read */
    public void record(Instant time, List<GpuSample> devices, boolean complete, List<MeteredPart> parts) {
        Map<String, GpuSample> current = new LinkedHashMap<>();
        devices.forEach(device -> current.put(device.reading().uuid(), device));
        Map<Integer, Object> holders = new HashMap<>();
        parts.forEach(part ->
                part.ranks().forEach(rank -> rank.pids().forEach(pid -> holders.put(pid, part.holder()))));

        samples++;
        Span span = new Span(lastTime, time);
        boolean measurable =
                !span.isEmpty() && !time.isAfter(lastTime.plus(interval).plus(MAX_DELAY));
        if (measurable) {
            new Division(span, current, holders, complete).addTo(parts);
        }
        for (MeteredPart part : parts) {
            part.meter().lastPids =
                    part.ranks().stream().collect(Collectors.toMap(MeteredPart.Rank::rank, MeteredPart.Rank::pids));
        }
        watchedSince = measurable && complete ? watchedSince : time;
        lastDevices = current;
        lastHolders = holders;
        lastTime = time;
    }

    /** The time in one interval for which a part counts a GPU. */
    private record Turn(MeteredPart part, String uuid, GpuInterval gpu, Span held) {}

    /** One interval. */
    private final class Division {
        private final Span span;
        private final boolean complete;
        private final Map<String, GpuInterval> gpus = new LinkedHashMap<>();
        private final Map<Integer, Object> holders = new HashMap<>(lastHolders);
        private final Set<Integer> unattributed = new HashSet<>();

        /** By holder and GPU, the time up to which one of an allocation's parts has counted that GPU. */
        private final Map<List<Object>, Instant> countedUntil = new HashMap<>();

        /** By holder and GPU, the time of each part that counts it. */
        private final Map<List<Object>, List<Turn>> turns = new LinkedHashMap<>();

        Division(Span span, Map<String, GpuSample> devices, Map<Integer, Object> holdersNow, boolean complete) {
            this.span = span;
            this.complete = complete;
            holders.putAll(holdersNow);
            devices.forEach((uuid, now) -> {
                GpuSample before = lastDevices.get(uuid);
                if (before != null) {
                    gpus.put(uuid, new GpuInterval(before, now, span.seconds()));
                }
            });
            gpus.values().forEach(gpu -> unattributed.addAll(gpu.pids()));
            unattributed.removeAll(holders.keySet());
        }

        void addTo(List<MeteredPart> parts) {
            List<MeteredPart> present = parts.stream()
                    .filter(part -> !span.within(part.start(), part.end()).isEmpty())
                    .sorted(Comparator.comparing((MeteredPart part) -> !part.isAllocation())
                            .thenComparing(MeteredPart::start))
                    .toList();
            Set<Object> withEnd = new HashSet<>();
            for (MeteredPart part : present) {
                part.ranks().forEach(rank -> addRank(part, rank));
                part.meter().held.keySet().forEach(uuid -> addTurn(part, uuid));
                part.meter()
                        .sampled(
                                span.within(part.start(), part.end()).to(),
                                part.start(),
                                samples % summariesEvery == 0);
                if (part.end() != null) {
                    withEnd.add(part.holder());
                }
            }
            turns.values().forEach(this::addGpu);
            // A report that is made right after a step then covers all of it.
            present.stream()
                    .filter(part -> withEnd.contains(part.holder()))
                    .forEach(part -> part.meter().sendSoon());
        }

        private void addRank(MeteredPart part, MeteredPart.Rank rank) {
            PartMeter meters = part.meter();
            Set<Integer> own = new HashSet<>(rank.pids());
            own.addAll(meters.lastPids.getOrDefault(rank.rank(), Set.of()));
            List<GpuInterval> opened = gpus.values().stream()
                    .filter(gpu -> !ownOn(gpu, own::contains).isEmpty())
                    .toList();
            rank.granted().forEach(gpu -> meters.held.putIfAbsent(gpu.uuid().text(), gpu.index()));
            opened.forEach(gpu ->
                    meters.held.put(gpu.now().reading().uuid(), gpu.now().gpu().index()));

            Span lived = span.within(rank.start(), rank.end());
            List<GpuShare> shares =
                    part.isAllocation() || lived.isEmpty() ? List.of() : sharesOf(rank, own, opened, lived.seconds());
            if (!shares.isEmpty()) {
                UsageMeter meter =
                        meters.ranks.computeIfAbsent(rank.rank(), _ -> newMeter(part, rank.start(), shares.getFirst()));
                meter.add(lived, shares);
                if (rank.pid() != null) {
                    meter.countCpu(rank.pid(), proc.treeCpuMillis(rank.pid()) / 1000.0);
                }
            }
        }

        private List<GpuShare> sharesOf(
                MeteredPart.Rank rank, Set<Integer> own, List<GpuInterval> opened, double seconds) {
            if (!opened.isEmpty()) {
                return withoutStrays(rank, own, opened).stream()
                        .map(gpu -> gpu.shareOf(ownOn(gpu, own::contains), unattributed, seconds))
                        .toList();
            }
            if (!rank.planned() && rank.granted().size() != 1) {
                // Nobody knows yet which GPU it will take.
                boolean tells = gpus.values().stream().anyMatch(GpuInterval::tellsUtilization);
                return complete && unattributed.isEmpty() ? List.of(GpuShare.unused(tells, null)) : List.of();
            }
            // In a container the driver's pids may mean nothing, and what runs on a rank's own GPU is then taken for
            // it.
            return rank.granted().stream()
                    .map(gpu -> gpus.get(gpu.uuid().text()))
                    .filter(Objects::nonNull)
                    .map(gpu -> gpu.shareOf(
                            unattributed.containsAll(gpu.pids()) ? gpu.pids() : Set.of(), unattributed, seconds))
                    .toList();
        }

        /** Many programs leave an idle context on GPU 0, which would halve every rank's mean. */
        private List<GpuInterval> withoutStrays(MeteredPart.Rank rank, Set<Integer> own, List<GpuInterval> opened) {
            List<GpuInterval> planned = new ArrayList<>(opened);
            planned.removeIf(gpu -> !rank.planned()
                    || rank.granted().stream()
                            .map(GpuDevice::uuid)
                            .noneMatch(gpu.now().gpu().uuid()::equals));
            long most = opened.stream().mapToLong(gpu -> bytes(gpu, own)).max().orElse(0);
            return planned.isEmpty()
                    ? opened.stream().filter(gpu -> 2 * bytes(gpu, own) >= most).toList()
                    : planned;
        }

        private static long bytes(GpuInterval gpu, Set<Integer> own) {
            return Objects.requireNonNullElse(gpu.memoryOf(own), 0L);
        }

        private void addTurn(MeteredPart part, String uuid) {
            GpuInterval gpu = gpus.get(uuid);
            List<Object> key = List.of(part.holder(), uuid);
            Span held = span.within(part.start(), part.end()).within(countedUntil.getOrDefault(key, span.from()), null);
            if (gpu == null || held.isEmpty()) {
                return;
            }
            countedUntil.put(key, held.to());
            turns.computeIfAbsent(key, _ -> new ArrayList<>()).add(new Turn(part, uuid, gpu, held));
        }

        /** Steps that follow each other in one interval divide their allocation's share, or each would get all of it. */
        private void addGpu(List<Turn> ofHolder) {
            GpuInterval gpu = ofHolder.getFirst().gpu();
            Object holder = ofHolder.getFirst().part().holder();
            double seconds =
                    ofHolder.stream().mapToDouble(turn -> turn.held().seconds()).sum();
            Set<Integer> own =
                    ownOn(gpu, pid -> holders.getOrDefault(pid, holder).equals(holder));
            GpuShare whole = gpu.shareOf(own, unattributed, seconds);
            for (Turn turn : ofHolder) {
                MeteredPart part = turn.part();
                GpuShare share = whole.forFraction(turn.held().seconds() / seconds);
                // Under a scheduler, the time before now may have been counted by another step.
                Instant since = part.allocation() == null ? part.start() : null;
                part.meter()
                        .gpus
                        .computeIfAbsent(turn.uuid(), _ -> newMeter(part, since, share))
                        .add(turn.held(), List.of(share));
            }
        }

        /** A rank that no claim announces is found by its first context, and has used no GPU since its start. */
        private UsageMeter newMeter(MeteredPart part, @Nullable Instant unusedSince, GpuShare first) {
            UsageMeter meter = new UsageMeter(part.start(), stepSeconds);
            Span earlier = new Span(watchedSince, span.from())
                    .within(Objects.requireNonNullElse(unusedSince, span.from()), null);
            if (!earlier.isEmpty()) {
                meter.add(earlier, List.of(GpuShare.unused(first.busyPercent() != null, first.totalBytes())));
            }
            return meter;
        }

        private static Set<Integer> ownOn(GpuInterval gpu, Predicate<Integer> isOwn) {
            Set<Integer> pids = gpu.pids();
            pids.removeIf(isOwn.negate());
            return pids;
        }
    }
}
