package io.gpuplace.coordinator;

import io.gpuplace.api.GpuReading;
import io.gpuplace.api.GpuRef;
import io.gpuplace.api.Json;
import io.gpuplace.api.Memory;
import io.gpuplace.api.NodeReport;
import io.gpuplace.api.Placement;
import io.gpuplace.api.Rank;
import io.gpuplace.api.Status;
import io.gpuplace.api.Tokens;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/**
 * Busy nodes of 8 GPUs. Each reports every 10 s with a token and a new connection of its own, whether or not its last
 * report was answered. Eight nodes share a job of 64 ranks, which a new one replaces every ten minutes.
 */
final class BenchFleet implements AutoCloseable {
    static final Duration INTERVAL = Duration.ofSeconds(10);

    private static final int SLOTS = 10_000;
    private static final int NODES_PER_JOB = 8;
    private static final int ROUNDS_PER_JOB = 60;

    final AtomicLong accepted = new AtomicLong();
    final AtomicLong refused = new AtomicLong();

    private final URI address;
    private final String[] tokens;
    private final AtomicReferenceArray<String> jobs = new AtomicReferenceArray<>(SLOTS);
    private final Thread pacer;
    private volatile int nodes;

    BenchFleet(URI address, String secret) {
        this.address = address;
        tokens = IntStream.range(0, SLOTS)
                .mapToObj(node -> Tokens.sign(secret, "node", name(node), null))
                .toArray(String[]::new);
        pacer = Thread.ofPlatform().daemon().start(this::pace);
    }

    void growTo(int count) {
        nodes = count;
    }

    /** The path of some rank that the coordinator has acknowledged. */
    String anyRank(SplittableRandom random) {
        int node = random.nextInt(nodes);
        return "/api/v1/jobs/" + jobs.get(node) + "/ranks/" + (node % NODES_PER_JOB * 8 + random.nextInt(8));
    }

    boolean allHaveReported() {
        return IntStream.range(0, nodes).allMatch(node -> jobs.get(node) != null);
    }

    @Override
    public void close() {
        pacer.interrupt();
    }

    static Rank.Builder rank(int rank, int node) {
        int local = rank % 8;
        return Rank.builder(rank, name(node), local)
                .gpus(List.of(gpu(node, local)))
                .cpus(local * 16 + "-" + (local * 16 + 15))
                .numa(List.of(local / 4))
                .nics(List.of("mlx5_" + local));
    }

    static NodeReport report(int node, long round, double intervalSeconds) {
        var random = new SplittableRandom(node * 1_000_003L + round);
        List<GpuReading> gpus = new ArrayList<>();
        List<Rank> ranks = new ArrayList<>();
        for (int local = 0; local < 8; local++) {
            GpuRef gpu = gpu(node, local);
            long used = random.nextLong(140_000) << 20;
            gpus.add(GpuReading.builder(gpu.uuid())
                    .index(local)
                    .pci(gpu.pci())
                    .model(gpu.model())
                    .health(Status.HEALTHY)
                    .memory(Memory.of(used, 150_754_820_096L))
                    .utilizationPercent(random.nextInt(101))
                    .temperatureCelsius(random.nextInt(40, 80))
                    .powerWatts(random.nextInt(70_000, 700_000) / 1000.0)
                    .powerLimitWatts(700.0)
                    .throttling(List.of())
                    .ecc(new GpuReading.Ecc(0L, 0L))
                    .remappedRows(new GpuReading.RemappedRows(0, 0, false, false))
                    .pcie(new GpuReading.Pcie(5, 5, 16, 16))
                    .nvlinks(new GpuReading.NvLinks(18, 18))
                    .build());
            ranks.add(rank(node % NODES_PER_JOB * 8 + local, node)
                    .memory(new Memory(used, null, 140_000L << 20))
                    .seen(new Rank.Seen(List.of(GpuRef.of(gpu.uuid())), "0-127", null))
                    .build());
        }
        int group = node / NODES_PER_JOB;
        Placement job = Placement.builder(NODES_PER_JOB * 8)
                .id(group + "." + (round + group % ROUNDS_PER_JOB) / ROUNDS_PER_JOB)
                .launch("launch")
                .launcher("slurm")
                .user("user" + group % 100)
                .state(Placement.RUNNING)
                .ranks(ranks)
                .build();
        return NodeReport.builder("boot-" + node, round, intervalSeconds)
                .gpus(gpus)
                .jobs(List.of(job))
                .build();
    }

    private void pace() {
        long start = System.nanoTime();
        for (long tick = 0; !Thread.currentThread().isInterrupted(); tick++) {
            LockSupport.parkNanos(start + tick * (INTERVAL.toNanos() / SLOTS) - System.nanoTime());
            // The stride spreads a smaller fleet over the whole interval too.
            int node = (int) (tick * 7919 % SLOTS);
            long round = tick / SLOTS;
            if (node < nodes) {
                Thread.startVirtualThread(() -> send(node, round));
            }
        }
    }

    private void send(int node, long round) {
        NodeReport report = report(node, round, (double) INTERVAL.toSeconds());
        try (var connection = new BenchConnection(address)) {
            if (connection.send("PUT", "/api/v1/nodes/" + name(node), tokens[node], Json.bytes(report), true) == 200) {
                jobs.set(node, report.jobs().getFirst().id());
                accepted.incrementAndGet();
            } else {
                refused.incrementAndGet();
            }
        }
    }

    private static String name(int node) {
        return "node" + node;
    }

    private static GpuRef gpu(int node, int local) {
        var random = new SplittableRandom(node * 8L + local);
        return new GpuRef(
                "GPU-" + new UUID(random.nextLong(), random.nextLong()),
                local,
                "0000:" + (10 + local) + ":00.0",
                "NVIDIA H200");
    }
}
