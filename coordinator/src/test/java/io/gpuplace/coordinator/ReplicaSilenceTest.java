package io.gpuplace.coordinator;

import static io.gpuplace.api.Placement.PLACED;
import static io.gpuplace.api.Placement.RUNNING;
import static io.gpuplace.coordinator.Samples.job;
import static io.gpuplace.coordinator.Samples.rank;
import static io.gpuplace.coordinator.Samples.report;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.gpuplace.api.Health;
import io.gpuplace.api.Node;
import io.gpuplace.api.Placement;
import io.gpuplace.coordinator.node.NodeFailureDetector;
import io.gpuplace.coordinator.node.OverloadRepository;
import io.gpuplace.coordinator.node.ReportAdmission;
import io.gpuplace.coordinator.store.DatabaseStatus;
import io.gpuplace.coordinator.store.WriteQueue;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.Test;

/** When replicas call a node silent, or a job lost. */
class ReplicaSilenceTest extends TwoReplicas {
    @Test
    void noneCallsANodeSilentForTimeInWhichAnotherTurnedReportsAway() throws InterruptedException {
        reportAndWait(Duration.ofSeconds(20));
        var held = new CompletableFuture<Boolean>();
        var entered = new CountDownLatch(1);
        var turnedAway = new CountDownLatch(1);
        try (var senders = Executors.newVirtualThreadPerTaskExecutor()) {
            try {
                senders.execute(() -> replicas.getLast().bean(WriteQueue.class).run(_ -> {
                    entered.countDown();
                    held.join();
                }));
                entered.await();
                for (int i = 0; i <= ReportAdmission.MAX_ADMITTED; i++) {
                    String name = "other" + i;
                    senders.execute(() -> {
                        if (b.put("/api/v1/nodes/" + name, report(name, 1).build())
                                        .status()
                                == 503) {
                            turnedAway.countDown();
                        }
                    });
                }
                turnedAway.await();
            } finally {
                held.complete(true);
            }
        }

        assertThreeIntervalsStartAgain();
    }

    @Test
    void norForTimeInWhichAnotherCouldNotWrite() throws SQLException {
        reportAndWait(Duration.ofSeconds(20));
        try (Connection connection =
                        DriverManager.getConnection(Postgres.shared().url(database));
                Statement statement = connection.createStatement()) {
            statement.execute("alter table events rename to away");
            assertThat(b.put("/api/v1/jobs/j", job("j", 1, PLACED).build()).status())
                    .isEqualTo(503);
            statement.execute("alter table away rename to events");
        }
        await().until(() -> a.get("/readyz").status() == 200 && b.get("/readyz").status() == 200);

        assertThreeIntervalsStartAgain();
    }

    @Test
    void overloadKeepsNoAbandonedJobRunning() {
        NodeFailureDetector detector = replicas.getFirst().bean(NodeFailureDetector.class);
        a.put("/api/v1/jobs/j", job("j", 1, RUNNING, rank(0, "n9", 0)).build());
        detector.detectAbandonedJobs();
        clock.advance(Duration.ofMinutes(9));
        replicas.getFirst().bean(DatabaseStatus.class).turnedReportAway();

        clock.advance(Duration.ofMinutes(2));
        detector.detectAbandonedJobs();

        assertThat(b.get("/api/v1/jobs/j").as(Placement.class).state()).isEqualTo(Placement.LOST);
    }

    @Test
    void replicasWhoseClocksDisagreeJudgeSilenceAlike() {
        var ahead = new TestClock();
        ahead.step(Duration.ofHours(1));
        Coordinator third =
                ServiceTest.start(List.of("--database", Postgres.shared().url(database)), ahead, Map.of(), null);
        replicas.add(third);
        var c = new Http(third.address());
        ahead.advance(Duration.ofMinutes(20));
        a.put("/api/v1/nodes/n1", report("n1", 1).build());
        a.put("/api/v1/jobs/watch", job("watch", 1, RUNNING, rank(0, "n9", 0)).build());
        c.put("/api/v1/nodes/n2", report("n2", 1).build());

        third.bean(NodeFailureDetector.class).detectSilentNodes();
        third.bean(NodeFailureDetector.class).detectAbandonedJobs();
        assertThat(a.get("/api/v1/health").as(Health.class).nodes().silent()).isZero();
        assertThat(a.get("/api/v1/jobs/watch").as(Placement.class).state()).isEqualTo(RUNNING);

        clock.advance(Duration.ofSeconds(31));
        replicas.getFirst().bean(NodeFailureDetector.class).detectSilentNodes();
        assertThat(c.get("/api/v1/health").as(Health.class).nodes().silent()).isEqualTo(2);
    }

    private void reportAndWait(Duration time) {
        a.put("/api/v1/nodes/n1", report("n1", 1).build());
        replicas.getFirst().bean(OverloadRepository.class).exchange();
        clock.advance(time);
    }

    private void assertThreeIntervalsStartAgain() {
        replicas.reversed()
                .forEach(replica -> replica.bean(OverloadRepository.class).exchange());
        assertThat(statusAfter(Duration.ofSeconds(20))).isNotEqualTo("silent");
        assertThat(statusAfter(Duration.ofSeconds(11))).isEqualTo("silent");
    }

    private String statusAfter(Duration time) {
        clock.advance(time);
        replicas.getFirst().bean(NodeFailureDetector.class).detectSilentNodes();
        return a.get("/api/v1/nodes/n1").as(Node.class).status();
    }
}
