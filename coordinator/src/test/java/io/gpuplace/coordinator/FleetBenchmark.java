package io.gpuplace.coordinator;

import static io.gpuplace.coordinator.Benchmark.median;
import static io.gpuplace.coordinator.Benchmark.require;

import io.gpuplace.api.Health;
import io.gpuplace.api.Json;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.zip.GZIPInputStream;

/** The coordinator under the reports of a whole cluster. */
final class FleetBenchmark {
    private static final int LOOKUPS_PER_SECOND = 200;
    private static final int LOOKUP_THREADS = 4;
    private static final double THREE_INTERVALS = 3.0 * BenchFleet.INTERVAL.toSeconds();

    private final BenchService service;
    private final int nodes = Integer.parseInt(System.getenv().getOrDefault("BENCH_NODES", "20000"));

    FleetBenchmark(BenchService service) {
        this.service = service;
    }

    /** All nodes start at once, beside a coordinator that has just started too; then one job takes them all. */
    void surge() throws Exception {
        try (var fleet = new BenchFleet(service.address(), nodes)) {
            judgeSurge("%,d nodes start at once: all known".formatted(nodes), fleet, fleet.work);
            require(health().nodes().total() == nodes, "nodes are missing");
            Thread.sleep(BenchFleet.INTERVAL);
            judgeSurge("one job starts on all: whole", fleet, BenchFleet.oneJob(nodes, Instant.now()));
            require(count("select count(*) from ranks") == nodes * 8L, "ranks are missing");
            require(count("select count(*) from jobs") == 1, "the job was taken for several");
            Thread.sleep(BenchFleet.INTERVAL);
            service.note(
                    "it ends, with its summaries: all stored", "%.1f s".formatted(surge(fleet, (_, _) -> List.of())));
            judgeSilence();
        }
    }

    private void judgeSurge(String what, BenchFleet fleet, BenchFleet.Work work) throws InterruptedException {
        double seconds = surge(fleet, work);
        service.judge(
                what,
                "%.1f s, %d reports turned away".formatted(seconds, fleet.refused.getAndSet(0)),
                "three intervals",
                seconds <= THREE_INTERVALS);
    }

    private double surge(BenchFleet fleet, BenchFleet.Work work) throws InterruptedException {
        fleet.expect(work);
        long start = System.nanoTime();
        fleet.awake = nodes;
        fleet.work = work;
        fleet.reportAtOnce();
        awaitAll(fleet);
        return (System.nanoTime() - start) / 1e9;
    }

    /** Jobs come and go on all nodes. */
    void hold(Duration span) throws Exception {
        try (var fleet = new BenchFleet(service.address(), nodes)) {
            fill(fleet, nodes);
            lookUp(fleet, BenchFleet.INTERVAL);
            fleet.refused.set(0);
            fleet.accepted.set(0);
            double cpu = service.cpuSeconds();
            double[] millis = lookUp(fleet, span);
            service.judge(
                    "%,d nodes for %d s".formatted(nodes, span.toSeconds()),
                    "%d reports, %d refused, %.2f cores"
                            .formatted(
                                    fleet.accepted.get(),
                                    fleet.refused.get(),
                                    (service.cpuSeconds() - cpu) / (double) span.toSeconds()),
                    "none refused",
                    fleet.refused.get() == 0);
            double p99 = millis[millis.length * 99 / 100];
            service.judge(
                    "rank look-ups meanwhile",
                    "p50 %.2f ms, p99 %.1f ms, longest %.0f ms"
                            .formatted(millis[millis.length / 2], p99, millis[millis.length - 1]),
                    "p99 under 20 ms",
                    p99 < 20);
            judgeSilence();
            service.note("a scrape of all GPUs meanwhile, with gzip", "%.2f s".formatted(scrape(nodes)));
            steady(fleet);
            service.note("live heap", "%.0f MB".formatted(service.liveMegabytes()));
        }
    }

    private void steady(BenchFleet fleet) throws InterruptedException {
        BenchFleet.Work churn = fleet.work;
        Instant stop = Instant.now();
        fleet.work = (node, _) -> churn.on(node, stop);
        fleet.manner = BenchAgent.Manner.WITHOUT_SUMMARIES;
        awaitAll(fleet);
        Thread.sleep(BenchFleet.INTERVAL.dividedBy(2));
        double millis = millisPerReport(fleet, BenchFleet.INTERVAL);
        service.judge("a steady report", "%.2f ms of CPU".formatted(millis), "0.4 ms", millis <= 0.4);
        fleet.manner = BenchAgent.Manner.ALWAYS_WHOLE;
        Thread.sleep(BenchFleet.INTERVAL.dividedBy(2));
        service.note("the same, sent whole", "%.2f ms of CPU".formatted(millisPerReport(fleet, BenchFleet.INTERVAL)));
        fleet.manner = BenchAgent.Manner.WITHOUT_SUMMARIES;
    }

    /**
     * The same cluster on one replica, and on two with each request going to either. The host's speed drifts by more than
     * the ratio can bear, so the two take turns, an interval at a time. Each replica is its own baseline.
     */
    void replicas(Duration span) throws Exception {
        try (var fleet = new BenchFleet(service.address(), nodes)) {
            fill(fleet, nodes);
            Thread.sleep(span.dividedBy(10));
            service.note(
                    "one replica, before the other starts",
                    "%.2f cores".formatted(cores(span.dividedBy(10), service)[0]));
            try (BenchService second = service.replica()) {
                // As a load balancer's slow start does, since code that is not compiled yet is many times slower.
                for (int share : List.of(16, 8, 4, 2, 1, 0)) {
                    fleet.replicas = IntStream.rangeClosed(0, share)
                            .mapToObj(i -> i == 0 ? second.address() : service.address())
                            .toList();
                    Thread.sleep(BenchFleet.INTERVAL);
                }
                Thread.sleep(span.dividedBy(5));
                compareInTurn(fleet, span, service, second);
                judgeSilence();
            }
        }
    }

    private void compareInTurn(BenchFleet fleet, Duration span, BenchService... replicas) throws InterruptedException {
        int rounds = (int) Math.max(1, span.dividedBy(BenchFleet.INTERVAL.multipliedBy(4)));
        double[] alone = new double[2];
        double[] sharing = new double[2];
        fleet.refused.set(0);
        for (int turn = 0; turn < 2 * rounds; turn++) {
            int one = turn % 2;
            fleet.replicas = List.of(replicas[one].address());
            alone[one] += cores(BenchFleet.INTERVAL, replicas[one])[0] / rounds;
            fleet.replicas = Arrays.stream(replicas).map(BenchService::address).toList();
            double[] each = cores(BenchFleet.INTERVAL, replicas);
            Arrays.setAll(sharing, i -> sharing[i] + each[i] / (2.0 * rounds));
        }
        for (int i = 0; i < 2; i++) {
            double ratio = sharing[i] / alone[i];
            service.judge(
                    "%,d nodes on two replicas: replica %d".formatted(nodes, i + 1),
                    "%.2f cores, %.2f when it takes all, ratio %.2f, %d refused"
                            .formatted(sharing[i], alone[i], ratio, fleet.refused.get()),
                    "0.65",
                    ratio <= 0.65);
        }
    }

    private static double[] cores(Duration span, BenchService... replicas) throws InterruptedException {
        double[] before =
                Arrays.stream(replicas).mapToDouble(BenchService::cpuSeconds).toArray();
        Thread.sleep(span);
        return IntStream.range(0, replicas.length)
                .mapToDouble(i -> (replicas[i].cpuSeconds() - before[i]) / (double) span.toSeconds())
                .toArray();
    }

    /** What grows with the cluster. */
    void growth() throws Exception {
        double empty = service.liveMegabytes();
        try (var fleet = new BenchFleet(service.address(), 10_000)) {
            fill(fleet, 1000);
            double[] small = {scrape(1000), service.liveMegabytes() - empty};
            fill(fleet, 10_000);
            double[] large = {scrape(10_000), service.liveMegabytes() - empty};
            service.judge("a scrape of 80,000 GPUs, with gzip", "%.2f s".formatted(large[0]), "3 s", large[0] <= 3);
            judgeGrowth("a scrape", "s", small[0], large[0]);
            judgeGrowth("live heap added", "MB", small[1], large[1]);
        }
    }

    private void judgeGrowth(String what, String unit, double small, double large) {
        service.judge(
                "1,000 to 10,000 nodes: " + what,
                "%.2f to %.2f %s, %.1f times".formatted(small, large, unit, large / small),
                "at most 12 times",
                large <= 12 * small);
    }

    /** Has nodes join with their jobs, a quarter at a time. */
    private static void fill(BenchFleet fleet, int nodes) throws InterruptedException {
        if (fleet.awake == 0) {
            fleet.work = BenchFleet.churn(Instant.now());
        }
        for (int quarter = 1; quarter <= 4; quarter++) {
            fleet.awake = Math.max(fleet.awake, nodes * quarter / 4);
            awaitAll(fleet);
        }
    }

    private static void awaitAll(BenchFleet fleet) throws InterruptedException {
        Instant start = Instant.now();
        while (fleet.isBehind(start)) {
            require(Instant.now().isBefore(start.plusSeconds(300)), "some nodes were refused for five minutes");
            Thread.sleep(250);
        }
    }

    private double millisPerReport(BenchFleet fleet, Duration span) throws InterruptedException {
        double cpu = service.cpuSeconds();
        long reports = fleet.accepted.get();
        Thread.sleep(span);
        return 1000 * (service.cpuSeconds() - cpu) / (double) (fleet.accepted.get() - reports);
    }

    private double scrape(int awake) throws IOException {
        double seconds = median(3, () -> service.curl("/metrics/gpus", "--header", "Accept-Encoding: gzip"));
        try (var lines = new BufferedReader(new InputStreamReader(
                new GZIPInputStream(Files.newInputStream(service.answer())), StandardCharsets.UTF_8))) {
            long gpus = lines.lines()
                    .filter(line -> line.startsWith("gpuplace_gpu_memory_used_bytes"))
                    .count();
            require(gpus == awake * 8L, "the scrape lacks GPUs");
        }
        return seconds;
    }

    private Health health() throws IOException {
        service.curl("/api/v1/health");
        return Json.read(Files.readAllBytes(service.answer()), Health.class);
    }

    private void judgeSilence() throws SQLException {
        long silent = count("select count(*) from events where kind = 'node' and change = 'silent'");
        service.judge("nodes called silent so far", String.valueOf(silent), "none", silent == 0);
    }

    private long count(String query) throws SQLException {
        try (Connection connection = DriverManager.getConnection(service.jdbcUrl());
                var statement = connection.createStatement();
                ResultSet row = statement.executeQuery(query)) {
            row.next();
            return row.getLong(1);
        }
    }

    /** Sorted milliseconds. A look-up is timed from when it was due, so a stall counts against all that it delays. */
    private double[] lookUp(BenchFleet fleet, Duration span) throws Exception {
        double[] millis = new double[(int) span.toSeconds() * LOOKUPS_PER_SECOND];
        long start = System.nanoTime();
        List<Callable<Boolean>> threads = IntStream.range(0, LOOKUP_THREADS)
                .<Callable<Boolean>>mapToObj(first -> () -> {
                    var random = new SplittableRandom(start + first);
                    try (var connection = new BenchConnection(service.address())) {
                        for (int i = first; i < millis.length; i += LOOKUP_THREADS) {
                            long due = start + i * (1_000_000_000L / LOOKUPS_PER_SECOND);
                            LockSupport.parkNanos(due - System.nanoTime());
                            require(
                                    connection.get(fleet.anyRank(random), BenchService.TOKEN) == 200,
                                    "a look-up failed");
                            millis[i] = (System.nanoTime() - due) / 1e6;
                        }
                    }
                    return true;
                })
                .toList();
        try (var pool = Executors.newFixedThreadPool(LOOKUP_THREADS)) {
            for (Future<Boolean> thread : pool.invokeAll(threads)) {
                thread.get();
            }
        }
        Arrays.sort(millis);
        return millis;
    }
}
