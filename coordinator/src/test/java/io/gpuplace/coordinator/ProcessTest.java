package io.gpuplace.coordinator;

import static io.gpuplace.coordinator.Samples.job;
import static io.gpuplace.coordinator.Samples.rank;
import static io.gpuplace.coordinator.Samples.report;
import static io.gpuplace.coordinator.Samples.wholeJob;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.gpuplace.api.Finding;
import io.gpuplace.api.Limits;
import io.gpuplace.api.Placement;
import io.gpuplace.coordinator.store.WriteQueue;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.net.HttpURLConnection;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.Statement;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What only a real process shows: signals, a small heap, a disk without room, and the command line. */
@Timeout(300)
class ProcessTest {
    @TempDir
    Path folder;

    private record Outcome(int status, String out, String err) {}

    @ParameterizedTest
    @EnumSource(Storage.class)
    void whatWasAcknowledgedSurvivesAKillAndABackup(Storage storage) throws Exception {
        List<String> options = storage.fresh(folder);
        List<String> restored;
        try (var service = start(options)) {
            var http = new Http(service.address);
            http.put(
                    "/api/v1/nodes/n1",
                    report("n1", 1, job("j", 1, Placement.FINISHED, rank(0, "n1", 0)))
                            .findings(List.of(Finding.warning("hot", "")))
                            .build());
            http.put("/api/v1/gpus/n1-0/cordon", "");
            restored = backUpAndRestore(storage, options);
            if (storage == Storage.SQLITE) {
                assertThat(run(Map.of(), options.toArray(String[]::new)).err())
                        .contains("another coordinator is using");
            }
        }

        for (List<String> database : List.of(options, restored)) {
            try (var coordinator = ServiceTest.start(database, new TestClock(), Map.of(), null)) {
                var http = new Http(coordinator.address());
                assertThat(http.get("/api/v1/jobs/j").as(Placement.class).state())
                        .isEqualTo(Placement.FINISHED);
                assertThat(http.get("/api/v1/health").json().findValuesAsString("code"))
                        .containsExactly("hot", "gpu-cordoned");
            }
        }
    }

    @Test
    void refusesWritesWithoutRoomAndRecoversByItself() throws Exception {
        try (var service = start(Storage.SQLITE.fresh(folder))) {
            var http = new Http(service.address);
            http.put("/api/v1/jobs/before", wholeJob("before", 1));
            // Writes past this size fail, as on a full disk, and no root is needed to arrange it.
            Commands.run("prlimit", "--pid", String.valueOf(service.process.pid()), "--fsize=100000:");

            Http.Answer refusal = http.put("/api/v1/jobs/big", wholeJob("big", 5000));
            assertThat(refusal.status()).isEqualTo(503);
            assertThat(refusal.header("Retry-After")).isNotNull();
            assertThat(Stream.of("/readyz", "/livez", "/api/v1/jobs/before", "/api/v1/jobs/big")
                            .map(path -> http.get(path).status()))
                    .containsExactly(503, 200, 200, 404);

            Commands.run("prlimit", "--pid", String.valueOf(service.process.pid()), "--fsize=unlimited:");
            await().until(() -> http.get("/readyz").status() == 200);
            assertThat(http.put("/api/v1/jobs/big", wholeJob("big", 5000)).status())
                    .isEqualTo(201);
            assertThat(service.terminate()).isEmpty();
        }
    }

    @Test
    void theLargestBodiesAtOnceFitASmallHeap() throws Exception {
        var text = new StringBuilder("{\"size\":" + Limits.RANKS + ",\"ranks\":[");
        int count = 0;
        while (text.length() < Limits.JOB_BYTES - 200) {
            text.append("{\"rank\":")
                    .append(count)
                    .append(",\"node\":\"n")
                    .append(count / 8)
                    .append("\",\"localRank\":0,\"gpus\":[{\"uuid\":\"")
                    .append(count++)
                    .append("\"}]},");
        }
        byte[] largest =
                text.replace(text.length() - 1, text.length(), "]}").toString().getBytes(StandardCharsets.UTF_8);
        byte[] swelling =
                ("{\"size\":1,\"findings\":[" + "{},".repeat(5_000_000) + "{}]}").getBytes(StandardCharsets.UTF_8);
        try (var service = start(Storage.SQLITE.fresh(folder));
                var senders = Executors.newVirtualThreadPerTaskExecutor()) {
            var http = new Http(service.address);
            assertThat(http.put("/api/v1/jobs/j", swelling).status()).isEqualTo(400);
            assertThat(http.put("/api/v1/jobs/j", Arrays.copyOf(largest, Limits.JOB_BYTES + 1))
                            .status())
                    .isEqualTo(413);

            Callable<Integer> send = () -> {
                var put = (HttpURLConnection)
                        URI.create(service.address + "/api/v1/jobs/j").toURL().openConnection();
                put.setRequestMethod("PUT");
                put.setDoOutput(true);
                put.setFixedLengthStreamingMode(largest.length);
                put.getOutputStream().write(largest);
                return put.getResponseCode();
            };
            assertThat(senders.invokeAll(Collections.nCopies(6, send)))
                    .extracting(Future::resultNow)
                    .contains(201, 503)
                    .isSubsetOf(200, 201, 503);

            assertThat(http.get("/api/v1/jobs/j/ranks/" + (count - 1)).status()).isEqualTo(200);
        }
    }

    @ParameterizedTest
    @EnumSource(Storage.class)
    void leavesANewerDatabaseAsItIs(Storage storage) throws Exception {
        List<String> options = storage.fresh(folder);
        try (var coordinator = ServiceTest.start(options, new TestClock(), Map.of(), null)) {
            coordinator.bean(WriteQueue.class).run(transaction -> transaction.update("""
                    insert into flyway_schema_history (installed_rank, version, description, type, script, checksum, installed_by, execution_time, success)
                    values (99, '99', 'later', 'SQL', 'V99__later.sql', 1, '', 1, true)"""));
        }
        Callable<byte[]> content = () -> storage == Storage.SQLITE
                ? Files.readAllBytes(Path.of(options.getLast(), "gpuplace.db"))
                : Files.readString(dump(options, "plain"))
                        .replaceAll("\\\\(un)?restrict.*", "")
                        .getBytes(StandardCharsets.UTF_8);
        byte[] before = content.call();

        Outcome outcome = run(Map.of(), options.toArray(String[]::new));

        assertThat(outcome.status()).isEqualTo(2);
        assertThat(outcome.err()).contains("schema version 99");
        assertThat(content.call()).isEqualTo(before);
    }

    @Test
    void badUsageGetsOneClearLine() throws Exception {
        assertThat(run(Map.of(), "--help").out()).contains("--database", "Examples:");
        refused("Did you mean --port", Map.of(), "--prot", "1");
        refused("--port must be", Map.of(), "--port", "70000");
        refused("pass --insecure", Map.of(), "--bind", "0.0.0.0");
        refused("at least 16", Map.of("GPUPLACE_SECRET", "short"));
        refused(
                "cannot be read",
                Map.of("GPUPLACE_SECRET_FILE", folder.resolve("none").toString()));
        refused("--retention must be", Map.of(), "--retention", "0d");
        refused("--retention must be", Map.of(), "--retention", "30");
        refused("--max-size must be", Map.of(), "--max-size", "20");
        refused("go together", Map.of(), "--tls-key", "key.pem");
        refused("must look like", Map.of(), "--database", "postgres://ann:hidden@127.0.0.1/db");
        Path text = Files.writeString(folder.resolve("text"), "text");
        refused("cannot write in", Map.of(), "--data", text.toString());
        refused(
                "PEM certificate",
                Map.of(),
                "--port",
                "0",
                "--tls-key",
                text.toString(),
                "--tls-cert",
                text.toString());
        try (var taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            refused("cannot listen on", Map.of(), "--port", String.valueOf(taken.getLocalPort()));
        }
        Outcome away = run(Map.of("GPUPLACE_DATABASE", Postgres.shared().url("absent") + "&password=hidden"));
        assertThat(away.status()).isEqualTo(4);
        assertThat(away.err()).contains("absent").doesNotContain("hidden");
    }

    @Test
    void aDatabaseThatGoesAwayDuringTheStartIsUnavailableAndNoBadUsage() throws Exception {
        List<String> options = Storage.POSTGRES.fresh(folder);
        ServiceTest.start(options, new TestClock(), Map.of(), null).close();
        try (var starter = Executors.newSingleThreadExecutor();
                Connection holder = DriverManager.getConnection(options.getLast());
                Connection killer = DriverManager.getConnection(options.getLast());
                Statement lock = holder.createStatement();
                Statement kill = killer.createStatement()) {
            holder.setAutoCommit(false);
            lock.execute("lock table nodes");
            Future<Outcome> start = starter.submit(() -> run(Map.of(), "--port", "0", "--database", options.getLast()));

            await().atMost(Duration.ofSeconds(50)).until(() -> {
                kill.execute("select pg_terminate_backend(pid) from pg_stat_activity"
                        + " where datname = current_database() and wait_event_type = 'Lock'");
                return start.isDone();
            });

            assertThat(start.get().status()).isEqualTo(4);
            assertThat(start.get().err()).contains("cannot read the database: ").doesNotContain("null");
        }
    }

    private void refused(String reason, Map<String, String> environment, String... arguments) {
        Outcome outcome = run(environment, arguments);
        assertThat(outcome.err()).contains(reason).hasLineCount(1).doesNotContain("hidden");
        assertThat(outcome.status()).isEqualTo(2);
        assertThat(outcome.out()).isEmpty();
    }

    private List<String> backUpAndRestore(Storage storage, List<String> options) throws IOException {
        if (storage == Storage.SQLITE) {
            Path restored = Files.createDirectory(folder.resolve("restored"));
            assertThat(run(
                                    Map.of(),
                                    "--data",
                                    options.getLast(),
                                    "--backup",
                                    restored.resolve("gpuplace.db").toString())
                            .status())
                    .isZero();
            return List.of("--data", restored.toString());
        }
        String name = Postgres.shared().newDatabase();
        Postgres.shared()
                .client("pg_restore", "--dbname", name, dump(options, "custom").toString());
        return List.of("--database", Postgres.shared().url(name));
    }

    private Path dump(List<String> options, String format) {
        Path file = folder.resolve("dump");
        Postgres.shared()
                .client(
                        "pg_dump",
                        "--format",
                        format,
                        "--file",
                        file.toString(),
                        Postgres.databaseOf(options.getLast()));
        return file;
    }

    private static ServiceProcess start(List<String> options) throws IOException {
        return new ServiceProcess(Path.of(".."), options, "-Xmx512m -XX:TieredStopAtLevel=1", Map.of());
    }

    private Outcome run(Map<String, String> variables, String... arguments) {
        var out = new ByteArrayOutputStream();
        var err = new ByteArrayOutputStream();
        Map<String, String> environment = new HashMap<>(variables);
        environment.put("HOME", folder.toString());
        int status = new Main(
                        environment,
                        new PrintStream(out, true, StandardCharsets.UTF_8),
                        new PrintStream(err, true, StandardCharsets.UTF_8))
                .run(arguments);
        return new Outcome(status, out.toString(StandardCharsets.UTF_8), err.toString(StandardCharsets.UTF_8));
    }
}
