package io.gpuplace.coordinator;

import static io.gpuplace.coordinator.Samples.job;
import static io.gpuplace.coordinator.Samples.rank;
import static io.gpuplace.coordinator.Samples.report;
import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.api.Diagnosis;
import io.gpuplace.api.Finding;
import io.gpuplace.api.Inspection;
import io.gpuplace.api.Json;
import io.gpuplace.api.Placement;
import io.gpuplace.api.ReportReply;
import io.gpuplace.api.Status;
import io.gpuplace.api.Tokens;
import io.gpuplace.api.internal.evidence.Evidence;
import io.gpuplace.api.internal.evidence.NcclCounts;
import io.gpuplace.api.internal.evidence.NodeEvidence;
import io.gpuplace.api.internal.evidence.RankProcess;
import io.gpuplace.api.internal.evidence.RankProcess.State;
import io.gpuplace.coordinator.diagnosis.StallDetector;
import java.net.http.HttpRequest;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.core.simple.JdbcClient;

/** A job of two ranks, one on n1 and one on n2, whose agents send what they see of it. */
class StallsTest extends ServiceTest {
    private static final String INSPECTION = "/api/v1/jobs/j/inspection";
    private static final RankProcess.Gpu SPINS = new RankProcess.Gpu("G0", 0, 100, 0, null, 1);
    private static final RankProcess.Gpu IDLE = new RankProcess.Gpu("G1", 0, 0, 0, null, 0);
    private static final RankProcess WAITS =
            new RankProcess(0, "n1", 10, State.RUNNING, 0L, false, true, SPINS, List.of());
    private static final RankProcess SLEEPS =
            new RankProcess(1, "n2", 11, State.ASLEEP, 0L, false, true, IDLE, List.of());
    private static final RankProcess WRITES =
            new RankProcess(1, "n2", 11, State.MIXED, 9_000_000L, false, true, IDLE, List.of());

    private long sequence;

    private static Placement.Builder part(int rank) {
        return job("j", 2, Placement.RUNNING, rank(rank, "n" + (rank + 1), 0));
    }

    private ReportReply reportOf(int rank) {
        String node = "n" + (rank + 1);
        return send(node, report(node, ++sequence, part(rank)));
    }

    private static NodeEvidence evidence(long inspection, NcclCounts counts, RankProcess... seen) {
        var watch = new Evidence.Watch(2, 0, 3000, 120_000, false, List.of());
        return new NodeEvidence(
                "j",
                "L",
                "ann",
                inspection,
                seen.length == 0
                        ? null
                        : new Evidence(watch, List.of(seen), counts, List.of(), List.of(), List.of(), List.of()));
    }

    private void tell(String node, NodeEvidence evidence) {
        assertThat(http.put("/api/v1/nodes/" + node + "/evidence", evidence).status())
                .isEqualTo(204);
    }

    /** With no rank, the part moves again. */
    private void tellUnasked(String node, RankProcess... seen) {
        tell(node, evidence(NodeEvidence.UNASKED, null, seen));
    }

    private List<Finding> findings() {
        coordinator.bean(StallDetector.class).detect();
        return stored("j").findings();
    }

    @BeforeEach
    void run() {
        reportOf(0);
        reportOf(1);
    }

    @Test
    void aStallIsRaisedOnceAllNodesStandStillAndStaysInTheHistory() {
        tellUnasked("n1", WAITS);
        assertThat(findings()).isEmpty();

        tellUnasked("n2", WRITES);
        assertThat(findings()).map(Finding::severity).containsExactly(Finding.INFO);
        Instant raisedAt = clock.instant();

        clock.advance(Duration.ofSeconds(5));
        tellUnasked("n2", SLEEPS);
        Finding hung = Finding.warning(
                        "job-stalled",
                        "Job j: Hung for at least 2 min. 1 rank waits for rank 1. Rank 1 (n2, GPU 0, pid 11) is asleep."
                                + " 'gpuplace why j' shows the evidence.")
                .onNode("n2")
                .onRank(1);
        assertThat(findings()).containsExactly(hung.during(raisedAt, null));
        assertThat(node("n2").status()).isEqualTo(Status.HEALTHY);

        stop();
        resume();
        assertThat(findings()).containsExactly(hung.during(raisedAt, null));
        assertThat(http.get("/metrics").text())
                .contains("gpuplace_jobs_stalled{state=\"hung\"} 1", "gpuplace_jobs_stalled{state=\"waiting\"} 0");

        tellUnasked("n1");
        assertThat(findings()).containsExactly(hung.during(raisedAt, clock.instant()));
        assertThat(http.get("/metrics").text()).contains("gpuplace_jobs_stalled{state=\"hung\"} 0");

        clock.advance(Duration.ofSeconds(5));
        tellUnasked("n1", WAITS);
        assertThat(findings()).map(finding -> finding.clearedAt() == null).containsExactly(false, true);

        send("n1", report("n1", ++sequence));
        send("n2", report("n2", ++sequence));
        clock.advance(Duration.ofMinutes(11));
        coordinator.bean(StallDetector.class).prune();
        assertThat(findings()).hasSize(2).allMatch(finding -> finding.clearedAt() != null);
        assertThat(coordinator
                        .bean(JdbcClient.class)
                        .sql("select count(*) from evidence")
                        .query(Long.class)
                        .single())
                .isZero();
    }

    @Test
    void aRankOnASilentNodeOrOneThatHasEndedIsNamed() {
        tellUnasked("n1", WAITS);
        pass(Duration.ofSeconds(20));
        reportOf(0);
        pass(Duration.ofSeconds(20));
        assertThat(findings().getLast().message()).contains("Rank 1 (n2) is on a node that has stopped reporting.");

        send("n2", report("n2", ++sequence));
        assertThat(findings())
                .singleElement()
                .extracting(Finding::message)
                .asString()
                .contains("Rank 1 (n2) has ended.");
    }

    @Test
    void aStallThatOnlyCpusShowIsToldWithItsDoubt() {
        tellUnasked("n1", new RankProcess(0, "n1", 10, State.RUNNING, 0L, true, false, null, List.of()));
        tellUnasked("n2", new RankProcess(1, "n2", 11, State.ASLEEP, 0L, true, false, null, List.of()));

        assertThat(findings().getFirst().message()).contains("is asleep. The others may be computing");
    }

    @Test
    void aLaunchThatStartsAgainIsNotStalled() {
        tellUnasked("n1", WAITS);
        tellUnasked("n2", SLEEPS);
        assertThat(findings()).hasSize(1);
        send("n1", report("n1", ++sequence));
        send("n2", report("n2", ++sequence));

        // An agent's word that it moves can overtake the report of its new start.
        tellUnasked("n1");
        tellUnasked("n2");
        reportOf(0);
        reportOf(1);

        assertThat(stored("j").state()).isEqualTo(Placement.RUNNING);
        assertThat(findings()).allMatch(finding -> finding.clearedAt() != null);
    }

    @Test
    void agentsHearOfARequestAndTheirAnswersAreJoined() {
        assertThat(http.get(INSPECTION).status()).isEqualTo(404);
        long id = http.put(INSPECTION, "").as(Inspection.class).id();
        assertThat(http.put(INSPECTION, "").as(Inspection.class)).isEqualTo(new Inspection(id, 2, 0, null));
        assertThat(reportOf(0).inspections())
                .containsExactly(new ReportReply.Inspect(id, "j", "L", "ann", 10_000, 10_000));
        // Another replica, like this one after a restart, reads the request from the database.
        stop();
        resume();
        assertThat(reportOf(0).inspections()).hasSize(1);
        assertThat(send("n3", report("n3", 1)).inspections()).isEmpty();

        clock.advance(Duration.ofSeconds(10));
        assertThat(reportOf(1).inspections()).map(ReportReply.Inspect::millis).containsExactly(2000L);
        // A node's word counts only for its own ranks, and one that has none says nothing.
        tell("n1", evidence(id, null, WAITS, WRITES));
        tell("n3", evidence(id, null, WRITES));
        assertThat(http.get(INSPECTION).as(Inspection.class)).isEqualTo(new Inspection(id, 2, 1, null));

        tell("n2", evidence(id, null, SLEEPS));
        assertThat(http.get(INSPECTION).as(Inspection.class).diagnosis().suspects())
                .containsExactly(new Diagnosis.Suspect(1, "n2", 11, "G1", 0, "is asleep"));
        assertThat(findings()).isEmpty();
        assertThat(http.put(INSPECTION, "").as(Inspection.class).id()).isGreaterThan(id);
    }

    @Test
    void aNodeThatDoesNotAnswerIsWaitedForLessThanFifteenSeconds() {
        long id = http.put(INSPECTION, "").as(Inspection.class).id();
        var behind = new NcclCounts.Communicator(Map.of(0, 5L, 1, 4L), "AllReduce 5", List.of(), List.of());
        tell("n1", evidence(id, new NcclCounts("2.29.7", 2, 9, 3000, false, 3000, Map.of(), List.of(behind)), WAITS));

        clock.advance(Duration.ofMillis(13_500));

        Diagnosis diagnosis = http.get(INSPECTION).as(Inspection.class).diagnosis();
        assertThat(diagnosis.suspects())
                .containsExactly(new Diagnosis.Suspect(1, "n2", null, "n2-0", null, "has not launched AllReduce 5"));
        assertThat(diagnosis.notes()).singleElement().asString().startsWith("No answer from the agent on n2");
        assertThat(reportOf(1).inspections()).isEmpty();
    }

    @Test
    void onlyItsUserHasAJobInspectedAndOnlyANodeSendsItsEvidence() {
        String secret = "the secret of the stalled cluster";
        put(job("over", 1, Placement.FINISHED, rank(0, "n1", 1)));
        assertThat(http.put("/api/v1/jobs/over/inspection", "").refusal()).isEqualTo("409 id");
        assertThat(http.put(INSPECTION + "?millis=60001", "").refusal()).isEqualTo("400 millis");
        stop();
        coordinator = start(options, clock, Map.of("GPUPLACE_SECRET", secret), null);
        http = new Http(coordinator.address());

        Map.of(
                        "read ann",
                        200,
                        "job ann",
                        200,
                        "admin root",
                        200,
                        "read bob",
                        403,
                        "job bob",
                        403,
                        "read",
                        403,
                        "node ann",
                        403)
                .forEach((caller, status) -> assertThat(
                                http.put(INSPECTION, "", bearer(secret, caller)).status())
                        .as(caller)
                        .isEqualTo(status));
        assertThat(http.put(INSPECTION, "", bearer(secret, "read")).text()).contains("admin token", "root's login");
        assertThat(http.put(INSPECTION, "", bearer(secret, "read bob")).text()).contains("names bob");
        Map.of("node n1", 204, "node n2", 403, "job ann", 403)
                .forEach((caller, status) -> assertThat(
                                http.put("/api/v1/nodes/n1/evidence", evidence(0, null, WAITS), bearer(secret, caller))
                                        .status())
                        .as(caller)
                        .isEqualTo(status));
    }

    @Test
    void damagedEvidenceIsRefusedOrJudged() {
        var behind = new NcclCounts.Communicator(Map.of(0, 5L, 1, 4L), "AllReduce 5", List.of(1), List.of(0));
        String sound = Json.write(
                evidence(0, new NcclCounts("2.29.7", 2, 9, 3000, false, 0, Map.of(1, 9), List.of(behind)), WAITS));
        tellUnasked("n2", SLEEPS);
        var mutator = new JsonMutator(new Random(1));
        Set<Integer> statuses = new HashSet<>();
        for (int round = 0; round < 40; round++) {
            statuses.add(http.send(
                            "PUT",
                            "/api/v1/nodes/n1/evidence",
                            HttpRequest.BodyPublishers.ofByteArray(mutator.damage(sound)))
                    .status());
            assertThat(findings()).allMatch(finding -> finding.message().length() < 2500);
        }
        assertThat(statuses).contains(204, 400).isSubsetOf(204, 400, 413);
    }

    private static String[] bearer(String secret, String roleAndName) {
        String[] words = roleAndName.split(" ", -1);
        return new String[] {
            "Authorization", "Bearer " + Tokens.sign(secret, words[0], words.length > 1 ? words[1] : null, null)
        };
    }
}
