package io.gpuplace.coordinator;

import static io.gpuplace.api.Placement.PLACED;
import static io.gpuplace.api.Placement.RUNNING;
import static io.gpuplace.coordinator.Samples.job;
import static io.gpuplace.coordinator.Samples.rank;
import static io.gpuplace.coordinator.Samples.report;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.gpuplace.api.Cordon;
import io.gpuplace.api.Event;
import io.gpuplace.api.Finding;
import io.gpuplace.api.Health;
import io.gpuplace.api.Node;
import io.gpuplace.api.NodeReport;
import io.gpuplace.api.Placement;
import io.gpuplace.api.Rank;
import io.gpuplace.api.ReportReply;
import io.gpuplace.api.internal.Readings;
import io.gpuplace.coordinator.node.NodeFailureDetector;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ReplicasTest extends TwoReplicas {
    @Test
    void eachServesAtOnceWhatTheOtherAcknowledged() throws Exception {
        try (Stream<String> lines = EventsTest.subscribe(b, null)) {
            for (int round = 0; round < 30; round++) {
                Http writes = round % 2 == 0 ? a : b;
                Http reads = round % 2 == 0 ? b : a;
                writes.put(
                        "/api/v1/jobs/j",
                        job("j", 1, PLACED, rank(0, "n1", 0).cpus("" + round)).build());
                assertThat(reads.get("/api/v1/jobs/j/ranks/0").as(Rank.class).cpus())
                        .isEqualTo("" + round);
                writes.put("/api/v1/gpus/n1-0/cordon", Map.of("reason", "r" + round));
                assertThat(reads.put("/api/v1/nodes/n1", report("n1", round).build())
                                .as(ReportReply.class)
                                .cordons())
                        .extracting(Cordon::reason)
                        .containsExactly("r" + round);
            }
            assertThat(EventsTest.events(lines)
                            .filter(event -> event.kind().equals(Event.JOB))
                            .limit(30)
                            .map(Event::id)
                            .toList())
                    .isSorted()
                    .doesNotHaveDuplicates();
        }
        await().until(() -> b.get("/api/v1/nodes/n1").as(Node.class).sequence() == 29);
        a.delete("/api/v1/nodes/n1");
        assertThat(b.get("/api/v1/nodes/n1").status()).isEqualTo(404);
    }

    @Test
    void readingsReachTheOtherReplicaWhileTheWriteLockIsHeld() throws SQLException {
        long digest = a.put("/api/v1/nodes/n1", ReadingsTest.busy(1).build())
                .as(ReportReply.class)
                .digest();
        try (Connection connection =
                        DriverManager.getConnection(Postgres.shared().url(database));
                Statement statement = connection.createStatement()) {
            connection.setAutoCommit(false);
            statement.execute("update revision set value = value");
            for (int sequence = 2; sequence <= 3; sequence++) {
                Http writes = sequence == 2 ? b : a;
                Http reads = sequence == 2 ? a : b;
                NodeReport report = ReadingsTest.busy(sequence).build();
                clock.advance(Duration.ofSeconds(20));

                writes.put("/api/v1/nodes/n1/readings", Readings.of(report, digest));

                await().until(() -> reads.get("/api/v1/nodes/n1").as(Node.class).sequence() == report.sequence());
                assertThat(reads.get("/metrics/gpus").text())
                        .isEqualTo(writes.get("/metrics/gpus").text());
            }
        }
        replicas.forEach(replica -> replica.bean(NodeFailureDetector.class).detectSilentNodes());
        assertThat(b.get("/api/v1/health").as(Health.class).nodes().silent()).isZero();
    }

    /** A replica can store such readings in the moment after a failover to a standby that lagged. */
    @Test
    void readingsOfAReportThatTheDatabaseHasLostKeepNoLaterOnesOut() {
        Postgres.shared()
                .client("psql", "--command", "insert into readings values ('n1', 1000000, 1, 0, '', 0, 0)", database);
        long digest = a.put("/api/v1/nodes/n1", ReadingsTest.busy(1).build())
                .as(ReportReply.class)
                .digest();

        a.put("/api/v1/nodes/n1/readings", Readings.of(ReadingsTest.busy(2).build(), digest));

        await().until(() -> b.get("/api/v1/nodes/n1").as(Node.class).sequence() == 2);
    }

    @Test
    void partsThatArriveAtOnceMakeOneWholeJob() throws Exception {
        List<Callable<Integer>> parts = IntStream.range(0, 64)
                .<Callable<Integer>>mapToObj(rank -> () -> (rank % 2 == 0 ? a : b)
                        .put(
                                "/api/v1/nodes/n" + rank,
                                report("n" + rank, 1, job("j", 64, RUNNING, rank(rank, "n" + rank, 0)))
                                        .build())
                        .status())
                .toList();

        try (var senders = Executors.newVirtualThreadPerTaskExecutor()) {
            assertThat(senders.invokeAll(parts)).extracting(Future::resultNow).containsOnly(200);
        }

        for (Http replica : List.of(a, b)) {
            assertThat(replica.get("/api/v1/jobs/j").as(Placement.class))
                    .satisfies(
                            job -> assertThat(job.attempt()).isEqualTo(1),
                            job -> assertThat(job.ranks()).hasSize(64));
            assertThat(replica.get("/api/v1/health").as(Health.class).gpus().busy())
                    .isEqualTo(64);
        }
    }

    /** As after a failover to a standby that lagged: the same revisions are then given out again. */
    @Test
    void nothingIsServedThatTheDatabaseHasLost() {
        for (String code : List.of("lost", "kept")) {
            Postgres.shared()
                    .client(
                            "psql",
                            "--command",
                            "truncate allocations, jobs, parts, ranks, rank_gpus, findings, events; update revision set value = 0",
                            database);
            a.put(
                    "/api/v1/jobs/j",
                    job("j", 1, PLACED, rank(0, "n1", 0).nics(List.of(code)))
                            .findings(List.of(Finding.warning(code, "")))
                            .build());

            assertThat(a.get("/api/v1/jobs/j/ranks/0").as(Rank.class).nics()).containsExactly(code);
            assertThat(a.get("/api/page/job?id=j").json().findValuesAsString("code"))
                    .containsExactly(code);
        }
    }

    @Test
    void refusesWritesWhileTheDatabaseIsAwayAndRecoversByItself() {
        a.put(
                "/api/v1/nodes/n1",
                report("n1", 1, job("before", 1, RUNNING, rank(0, "n1", 0))).build());
        Postgres.shared().stop();
        try {
            Http.Answer refusal =
                    a.put("/api/v1/jobs/during", job("during", 1, PLACED).build());
            assertThat(refusal.status()).isEqualTo(503);
            assertThat(refusal.header("Retry-After")).isEqualTo("2");
            assertThat(a.put("/api/v1/nodes/n1", report("n1", 2).build()).status())
                    .isEqualTo(503);
            await().until(() -> b.get("/readyz").status() == 503);
            assertThat(a.get("/livez").status()).isEqualTo(200);
            assertThat(a.get("/metrics").text()).contains("gpuplace_database_up 0.0");
            clock.advance(Duration.ofHours(1));
        } finally {
            Postgres.shared().start();
        }

        await().atMost(Duration.ofSeconds(60))
                .until(() ->
                        a.get("/readyz").status() == 200 && b.get("/readyz").status() == 200);
        replicas.forEach(replica -> replica.bean(NodeFailureDetector.class).detectSilentNodes());
        assertThat(b.get("/api/v1/jobs/before").as(Placement.class).state()).isEqualTo(RUNNING);
        assertThat(a.put("/api/v1/jobs/during", job("during", 1, PLACED).build())
                        .status())
                .isEqualTo(201);
    }

    /** To a replica, a query that waits for a lock is the same as one whose packets vanish. */
    @Test
    void isNotReadyWhileTheDatabaseDoesNotAnswerThoughNobodyReads() throws SQLException {
        try (Connection connection =
                        DriverManager.getConnection(Postgres.shared().url(database));
                Statement statement = connection.createStatement()) {
            connection.setAutoCommit(false);
            statement.execute("lock table revision");

            // Well short of the 60 s after which the driver gives a query up.
            await().atMost(Duration.ofSeconds(30)).until(() -> a.get("/readyz").status() == 503);
        }

        await().atMost(Duration.ofSeconds(30)).until(() -> a.get("/readyz").status() == 200);
        assertThat(a.put("/api/v1/jobs/after", job("after", 1, PLACED).build()).status())
                .isEqualTo(201);
    }
}
