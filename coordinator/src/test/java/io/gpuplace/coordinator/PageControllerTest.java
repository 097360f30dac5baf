package io.gpuplace.coordinator;

import static io.gpuplace.coordinator.Samples.job;
import static io.gpuplace.coordinator.Samples.rank;
import static io.gpuplace.coordinator.Samples.report;
import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.api.AllocationRef;
import io.gpuplace.api.CheckResult;
import io.gpuplace.api.Finding;
import io.gpuplace.api.Placement;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** What the page reads, without a browser. */
class PageControllerTest extends ServiceTest {
    @Test
    void nodesComeWorstFirstAndAreFoundByAPieceOfAName() throws Exception {
        for (String node : List.of("n10", "n2", "n1")) {
            send(node, report(node, 1));
        }
        send("n3", report("n3", 1, job("n1.0", 1, Placement.RUNNING, rank(0, "n3", 0))));
        send("n9", report("n9", 1).findings(List.of(Finding.warning("nic-slow", "slow"))));
        client.cordon("n3-1", null);
        put(job("n1.0", 1, Placement.FINISHED, rank(0, "gone", 0)).launch("again"));

        assertThat(nodes("")).containsExactly("n9", "n3", "n1", "n2", "n10");
        assertThat(nodes("?status=healthy&from=1&limit=2")).containsExactly("n1", "n2");
        assertThat(nodes("?name=N1")).containsExactly("n1", "n10");
        assertThat(nodes("?from=2147483647")).isEmpty();
        assertThat(http.get("/api/page/cluster?limit=257").refusal()).isEqualTo("400 limit");
        assertThat(http.get("/api/page/caller").text()).isEqualTo("{\"role\":\"admin\"}");

        assertThat(matches("n1")).containsExactly("node n1", "job n1.0", "node n10");
        assertThat(matches("aN")).containsExactly("user ann");
        assertThat(matches("N10-")).containsExactly("gpu n10-0", "gpu n10-1");
        assertThat(matches("gone")).containsExactly("gpu gone-0");
        assertThat(matches("%25")).isEmpty();
        assertThat(http.get("/api/page/search?text=%00").refusal()).isEqualTo("400 text");

        HttpResponse<String> page = file("/");
        assertThat(page.headers().firstValue("Content-Security-Policy").orElseThrow())
                .contains("default-src 'none'", "frame-ancestors 'none'")
                .doesNotContain("unsafe");
        assertThat(file("/assets/main.js").headers().firstValue("ETag"))
                .isPresent()
                .isNotEqualTo(page.headers().firstValue("ETag"));
        assertThat(file("/assets/absent.js").statusCode()).isEqualTo(404);
    }

    @Test
    void aJobIsCutToAStretchOfRanksAndItsWorstFindingsAndVerdicts() {
        List<Finding> findings = IntStream.range(0, 300)
                .mapToObj(i -> Finding.of("code", i == 250 ? Finding.CRITICAL : Finding.INFO, "text")
                        .onRank(i))
                .toList();
        List<CheckResult.Verdict> verdicts = IntStream.range(0, 300)
                .mapToObj(i -> new CheckResult.Verdict("g" + i, i != 299, null, i, null))
                .toList();
        put(Samples.wholeJob("big", 300).toBuilder().state(Placement.RUNNING).findings(findings));
        JsonNode sheet = http.get("/api/page/job?id=big&from=298").json();
        assertThat(sheet.get("ranks").valueStream().map(rank -> rank.get("rank").asInt()))
                .containsExactly(298, 299);
        assertThat(sheet.at("/notes/findings/total").asInt()).isEqualTo(300);
        assertThat(sheet.at("/notes/findings/items").size()).isEqualTo(10);
        assertThat(sheet.at("/notes/findings/items/0/rank").asInt()).isEqualTo(250);
        assertThat(http.get("/api/page/job?id=big&severity=info&findingsFrom=297")
                        .json()
                        .at("/notes/findings/items")
                        .valueStream()
                        .map(finding -> finding.get("rank").asInt()))
                .containsExactly(298, 299);
        assertThat(http.get("/api/page/job?id=big&findingsFrom=-1").refusal()).isEqualTo("400 from");

        put(job("big", 300, Placement.RUNNING)
                .checks(List.of(new CheckResult("memory", false, null, verdicts, Map.of("rows", verdicts)))));
        JsonNode check = http.get("/api/page/job?id=big").json().at("/notes/checks/0");
        assertThat(check.at("/result/gpus")
                        .valueStream()
                        .map(gpu -> gpu.get("uuid").asString()))
                .containsExactly("g299");
        assertThat(check.at("/result/figures/rows").size()).isEqualTo(64);
        assertThat(check.get("truncated").asBoolean()).isTrue();
        assertThat(http.get("/api/page/job?id=big&from=" + Integer.MAX_VALUE)
                        .json()
                        .get("ranks"))
                .isEmpty();
        assertThat(http.get("/api/page/job?id=big&attempt=2").refusal()).isEqualTo("404");
        assertThat(http.get("/api/page/job").refusal()).isEqualTo("400 id");
    }

    @Test
    void anAllocationsIdLeadsToItsNewestStepAndASerialToTheSameAttemptForGood() {
        for (int step = 0; step < 13; step++) {
            put(job("14." + step, 1, Placement.FINISHED, rank(0, "n1", 0))
                    .allocation(task(0))
                    .startedAt(TestClock.at(step))
                    .endedAt(TestClock.at(step + 1)));
        }
        JsonNode view = http.get("/api/page/job?id=13_1").json();
        assertThat(view.at("/job/id").asString()).isEqualTo("14.12");
        assertThat(view.at("/allocation/steps").size()).isEqualTo(13);
        assertThat(matches("1")).containsExactly("job 13_1", "job 14");
        assertThat(matches("14.1")).containsExactly("job 14.1", "job 14.10", "job 14.11", "job 14.12");
        assertThat(matches("13_1")).containsExactly("job 13_1");

        put(job("14.0", 1, Placement.RUNNING, rank(0, "n1", 0))
                .allocation(task(1))
                .startedAt(TestClock.at(60)));
        String serial = "serial=" + view.at("/allocation/serial").asLong();
        assertThat(Stream.of("id=13_1", "id=13_1&" + serial, "id=14.3", "id=14.0&attempt=1")
                        .map(query -> http.get("/api/page/job?" + query).json())
                        .map(shown -> shown.at("/job/id").asString() + " in " + shown.at("/allocation/attempt")))
                .containsExactly("14.0 in 2", "14.12 in 1", "14.3 in 1", "14.0 in 1");
        assertThat(http.get("/api/page/job?id=15&" + serial).refusal()).isEqualTo("404");
    }

    @Test
    void theRankThatWentFirstIsCertainOnlyOnceEveryRankIsAccountedFor() {
        put(job("j", 4, Placement.RUNNING, rank(0, "n1", 0), rank(1, "n1", 1).endedAt(TestClock.at(-5))));
        assertThat(firstEnd()).isEqualTo("1 false");

        put(job("j", 4, Placement.FINISHED, rank(2, "n2", 0)).endedAt(TestClock.at(-7)));
        put(job("j", 4, Placement.RUNNING, rank(3, "n3", 0)));
        assertThat(firstEnd()).isEqualTo("2 true 2000");

        put(job(
                "j",
                4,
                Placement.RUNNING,
                rank(3, "n3", 0).endedAt(TestClock.at(-9)).endEstimated(true)));
        assertThat(firstEnd()).isEqualTo("3 false");

        put(job("j", 4, Placement.RUNNING, rank(3, "n3", 0).endedAt(TestClock.at(-7))));
        assertThat(firstEnd()).as("a tie").isEmpty();
    }

    @Test
    void aHeatMapHasEachMeasuredRankAndEndsWithTheStep() {
        var job = new MeasuredJob("7", "ann", 12, 4, TestClock.at(-60), (rank, _) -> rank == 9 ? 20 : 80);
        for (int node : List.of(0, 2)) {
            send(job.node(node), job.report(node));
        }
        JsonNode map = http.get("/api/page/heat-map?id=7.0").json();
        assertThat(map.get("stepSeconds").asInt()).isEqualTo(60);
        assertThat(map.get("rows")
                        .valueStream()
                        .map(row -> row.get("rank") + ":" + row.at("/percent/119")
                                + (row.get("standsOut").asBoolean() ? "!" : "")))
                .containsExactly("0:80", "1:80", "2:80", "3:80", "8:80", "9:20!", "10:80", "11:80");
        assertThat(http.get("/api/page/heat-map?id=7.0&metric=memory")
                        .json()
                        .at("/median/0")
                        .asInt())
                .isEqualTo(50);
        assertThat(http.get("/api/page/heat-map?id=7.0&metric=heat").refusal()).isEqualTo("400 metric");
        assertThat(http.get("/api/page/heat-map?id=8.0").refusal()).isEqualTo("404");
    }

    private String firstEnd() {
        JsonNode first = http.get("/api/page/job?id=j").json().at("/notes/firstEnd");
        return (first.at("/rank/rank") + " " + first.path("certain") + " " + first.path("leadMillis")).strip();
    }

    private static AllocationRef task(int restarts) {
        return new AllocationRef("slurm", "14", "13_1", null, restarts, null, null);
    }

    private List<String> nodes(String query) {
        return http.get("/api/page/cluster" + query)
                .json()
                .get("nodes")
                .valueStream()
                .map(row -> row.at("/node/name").asString())
                .toList();
    }

    private List<String> matches(String text) {
        return http.get("/api/page/search?text=" + text)
                .json()
                .valueStream()
                .map(match ->
                        match.get("kind").asString() + " " + match.get("name").asString())
                .toList();
    }

    private HttpResponse<String> file(String path) throws Exception {
        return Http.CLIENT.send(
                HttpRequest.newBuilder(URI.create(coordinator.address() + path)).build(),
                HttpResponse.BodyHandlers.ofString());
    }
}
