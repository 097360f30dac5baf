package io.gpuplace.coordinator;

import io.gpuplace.api.Json;
import io.gpuplace.api.Memory;
import io.gpuplace.api.Placement;
import io.gpuplace.api.Rank;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.DoubleSupplier;
import java.util.function.IntFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What {@code scripts/bench coordinator} runs. Arguments: the databases, the parts, the seconds to hold the fleet, and the jobs in the long history. */
final class Benchmark {
    private static final int QUERIES = 1500;
    private static final int FEW_JOBS = 20_000;

    private final BenchService service;

    private Benchmark(BenchService service) {
        this.service = service;
    }

    public static void main(String[] arguments) throws Exception {
        Duration hold = Duration.ofSeconds(Long.parseLong(arguments[2]));
        for (String database : arguments[0].split(" ", -1)) {
            for (String part : arguments[1].split(" ", -1)) {
                Storage storage = Storage.valueOf(database.toUpperCase(Locale.ROOT));
                if (part.equals("replicas") && storage == Storage.SQLITE) {
                    continue;
                }
                try (var service = new BenchService(storage)) {
                    var benchmark = new Benchmark(service);
                    switch (part) {
                        case "surge" -> new FleetBenchmark(service).surge();
                        case "fleet" -> new FleetBenchmark(service).hold(hold);
                        case "replicas" -> new FleetBenchmark(service).replicas(hold);
                        case "growth" -> new FleetBenchmark(service).growth();
                        case "lookups" -> benchmark.lookups();
                        case "job" -> benchmark.largeJob();
                        case "history" -> benchmark.history(storage, Integer.parseInt(arguments[3]));
                        case "usage" -> {
                            var usage = new UsageBenchmark(service);
                            benchmark.fill(Integer.parseInt(arguments[3]));
                            usage.sums(Integer.parseInt(arguments[3]));
                        }
                        case "findings" -> new JobBenchmark(service).findings();
                        case "gpu" -> new JobBenchmark(service).gpuHistory();
                        case "storage" -> new JobBenchmark(service).storage();
                        case "summaries" -> new UsageBenchmark(service).summaries();
                        default -> throw new IllegalArgumentException("there is no part '" + part + "'");
                    }
                }
            }
        }
        System.out.println(BenchService.misses() + " targets missed");
        System.exit(BenchService.misses() == 0 ? 0 : 1);
    }

    private void lookups() throws Exception {
        String path = "/api/v1/jobs/0.0/ranks/5";
        upload("/api/v1/nodes/node0", BenchFleet.report(0, 1, 3600));
        service.curl(path);
        int port = Commands.freePort();
        Path configuration = Files.writeString(
                service.folder.resolve("nginx.conf"), """
                daemon off; user %s; worker_processes auto; pid nginx.pid; events {}
                http {
                  access_log off; open_file_cache max=10; keepalive_requests 100000000; default_type application/json;
                  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
                  server { listen 127.0.0.1:%d; location / { root .; try_files /answer =404; } }
                }""".formatted(System.getProperty("user.name"), port));
        Process nginx = new ProcessBuilder(
                        "/usr/sbin/nginx",
                        "-p",
                        service.folder.toString(),
                        "-c",
                        configuration.toString(),
                        "-e",
                        "stderr")
                .inheritIO()
                .start();
        try {
            wrk(service.address() + path, 20);
            double ours = 0;
            double theirs = 0;
            for (int turn = 0; turn < 2; turn++) {
                theirs += wrk("http://127.0.0.1:" + port + path, 3) / 2;
                ours += wrk(service.address() + path, 3) / 2;
            }
            service.judge(
                    "look-ups of one running rank, under wrk",
                    "%.0f a second, nginx %.0f, ratio %.2f".formatted(ours, theirs, ours / theirs),
                    "0.25",
                    ours >= theirs / 4);
        } finally {
            nginx.destroy();
            nginx.waitFor();
        }
    }

    private static double wrk(String url, int seconds) {
        String output = Commands.run(
                "wrk", "-t1", "-c32", "-d" + seconds + "s", "-H", "Authorization: Bearer " + BenchService.TOKEN, url);
        require(!output.contains("Non-2xx"), output);
        return Double.parseDouble(output.replaceAll("(?s).*Requests/sec:\\s*([\\d.]+).*", "$1"));
    }

    private void largeJob() throws Exception {
        List<Rank> ranks = IntStream.range(0, 100_000)
                .mapToObj(rank -> BenchFleet.rank(rank, rank / 8)
                        .memory(Memory.of(4 << 20, 150_754_820_096L))
                        .build())
                .toList();
        double[] stored = new double[3];
        double[] read = new double[3];
        long bytes = 0;
        double[] shown = new double[3];
        for (int i = 0; i < stored.length; i++) {
            stored[i] = upload(
                    "/api/v1/jobs/large" + i,
                    Placement.builder(ranks.size())
                            .state(Placement.RUNNING)
                            .ranks(ranks)
                            .build());
            read[i] = service.curl("/api/v1/jobs/large" + i);
            bytes = Files.size(service.answer());
            require(
                    Json.read(Files.readAllBytes(service.answer()), Placement.class)
                                    .ranks()
                                    .size()
                            == ranks.size(),
                    "the job lacks ranks");
            shown[i] = service.curl("/api/page/job?id=large" + i + "&from=70000&limit=128");
        }
        service.note("the page's view of it, with its faults", "median of 3 %.2f s".formatted(median(shown)));
        String figure = "median of 3 %.2f s, the first after a start %.2f s";
        service.judge(
                "100,000 ranks stored",
                figure.formatted(median(stored), stored[0]),
                "5 s",
                Math.max(median(stored), stored[0]) <= 5);
        service.judge(
                "100,000 ranks read (" + bytes / 1_000_000 + " MB)",
                figure.formatted(median(read), read[0]),
                "1 s",
                median(read) <= 1);
    }

    /** Two services are asked in turn, so that whatever else the machine does slows both alike. */
    private void history(Storage storage, int jobs) throws Exception {
        try (var baseline = new BenchService(storage);
                var few = new BenchConnection(baseline.address());
                var many = new BenchConnection(service.address())) {
            new Benchmark(baseline).fill(FEW_JOBS);
            fill(jobs);
            Map<String, IntFunction<String>> queries = new LinkedHashMap<>();
            queries.put("a look-up", job -> "/api/v1/jobs/" + job + "/ranks/0");
            queries.put("a page", job -> "/api/v1/jobs?limit=50&cursor=" + (1050 + job));
            queries.put("a user's page", job -> "/api/v1/jobs?limit=50&state=finished&user=user" + job % 100);
            queries.put("a node's page", job -> "/api/v1/jobs?limit=50&node=node" + job % 100);
            queries.put("a page of allocations", job -> "/api/v1/allocations?limit=50&cursor=" + (1050 + job));
            queries.put("a user's allocations", job -> "/api/v1/allocations?limit=50&user=user" + job % 100);
            queries.put("a node's allocations", job -> "/api/v1/allocations?limit=50&node=node" + job % 100);
            queries.forEach((name, query) -> {
                double[] small = new double[QUERIES];
                double[] large = new double[QUERIES];
                for (int i = 0; i < QUERIES; i++) {
                    // No job is asked for twice, so that every look-up goes to the database.
                    small[i] = millis(few, query.apply(1 + i * 7919 % FEW_JOBS));
                    large[i] = millis(many, query.apply(1 + i * 7919 % jobs));
                }
                double before = median(Arrays.copyOfRange(small, QUERIES / 2, QUERIES));
                double after = median(Arrays.copyOfRange(large, QUERIES / 2, QUERIES));
                service.judge(
                        String.format(Locale.ROOT, "20,000 to %,d jobs: %s", jobs, name),
                        "%.3f to %.3f ms, %.2f times".formatted(before, after, after / before),
                        "1.5",
                        after <= 1.5 * before);
            });
        }
    }

    /** Adds finished jobs of one rank with SQL: a million through the API would take longer than all the rest. */
    void fill(int last) throws IOException {
        upload(
                "/api/v1/jobs/model",
                Placement.builder(1)
                        .state(Placement.FINISHED)
                        .ranks(List.of(BenchFleet.rank(0, 0).build()))
                        .build());
        String url = service.jdbcUrl();
        boolean sqlite = url.startsWith("jdbc:sqlite");
        String insert = "with recursive numbers(n) as (select 1 union all select n + 1 from numbers where n < " + last
                + ")" + " insert into %1$s select 1000 + n, %2$s from numbers, (select * from %1$s limit 1) model";
        Stream<String> inserts = Stream.of(
                insert.formatted(
                        "jobs",
                        "cast(n as text), 1, launch, launcher, 'user' || (n % 100), size, 0, state, started_at, ended_at,"
                                + " nodes, widest, 1000000000 + n, updated_at, checks, 1000 + n, null, 0, 0, 0, 0, 0, null, null, null"),
                insert.formatted(
                        "allocations",
                        "cast(n as text), null, null, null, null, null, null, 'user' || (n % 100), 1, 0, 0, 0, state,"
                                + " started_at, ended_at, 0, null, null, null, null"),
                insert.formatted(
                        "parts",
                        "'node' || (n % 100), state, ranks, 0, 1, ended_at, updated_at, started_at, end_source"),
                insert.formatted("ranks", "0, 'node' || (n % 100), 0, doc, ended_at"),
                insert.formatted("rank_gpus", "0, gpu"));
        (sqlite ? inserts : inserts.parallel()).forEach(statement -> execute(url, statement));
        // The upkeep that would have kept pace with jobs that came over weeks.
        execute(url, sqlite ? "pragma wal_checkpoint(truncate)" : "analyze");
    }

    static void execute(String url, String sql) {
        try (Connection connection = DriverManager.getConnection(url);
                var statement = connection.createStatement()) {
            statement.execute(url.startsWith("jdbc:sqlite") ? "pragma cache_size = -200000" : "set jit = off");
            statement.execute(sql);
        } catch (SQLException e) {
            throw new AssertionError(sql, e);
        }
    }

    private static double millis(BenchConnection connection, String path) {
        long start = System.nanoTime();
        require(connection.get(path, BenchService.TOKEN) == 200, path + " failed");
        return (System.nanoTime() - start) / 1e6;
    }

    private double upload(String path, Object document) throws IOException {
        return service.curl(
                path,
                "--upload-file",
                Files.write(service.folder.resolve("upload"), Json.bytes(document))
                        .toString());
    }

    static double median(int runs, DoubleSupplier run) {
        return median(DoubleStream.generate(run).limit(runs).toArray());
    }

    private static double median(double[] values) {
        return Arrays.stream(values).sorted().toArray()[values.length / 2];
    }

    static void require(boolean condition, String failure) {
        if (!condition) {
            throw new AssertionError(failure);
        }
    }
}
