package io.gpuplace.coordinator;

import static io.gpuplace.api.Placement.FINISHED;
import static io.gpuplace.api.Placement.RUNNING;
import static io.gpuplace.coordinator.Samples.gpu;
import static io.gpuplace.coordinator.Samples.job;
import static io.gpuplace.coordinator.Samples.rank;
import static io.gpuplace.coordinator.Samples.report;
import static io.gpuplace.coordinator.TestClock.at;
import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.api.CheckResult;
import io.gpuplace.api.Cordon;
import io.gpuplace.api.FaultRanking;
import io.gpuplace.api.Finding;
import io.gpuplace.api.GpuRef;
import io.gpuplace.api.ModelSpeed;
import io.gpuplace.api.NicReading;
import io.gpuplace.api.Placement;
import io.gpuplace.api.ReportReply;
import io.gpuplace.api.Status;
import io.gpuplace.api.XidEvent;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The repair loop: whose fault it is, which hardware offends most, and when a fault ends. */
class FaultsTest extends ServiceTest {
    private static final Finding HOT =
            Finding.warning("thermal-slowdown", "Hot.").onGpu("n1-0");

    private static XidEvent xid(String gpu, int code, int second) {
        return new XidEvent(gpu, code, at(second), code != 13);
    }

    private FaultRanking ranking(String query) {
        return http.get("/api/v1/faults?" + query).as(FaultRanking.class);
    }

    private void check(String id, String gpu, boolean passed) {
        var verdict = new CheckResult.Verdict(gpu, passed, "n1", 0, null);
        put(job(id, 1, FINISHED, rank(0, "n1", 1))
                .checks(List.of(new CheckResult("memory", passed, null, List.of(verdict), Map.of()))));
    }

    @Test
    void repeatOffendersComeFirstWithTheJobsThatTheyHit() throws Exception {
        Placement.Builder hit = job("hit", 1, RUNNING, rank(0, "n1", 1)).startedAt(at(0));
        send(
                "n1",
                report("n1", 1, hit)
                        .findings(List.of(
                                HOT, Finding.warning("leftover-memory", "").onGpu("n1-0"))));
        pass(Duration.ofSeconds(20));
        List<XidEvent> storm = List.of(xid("n1-1", 79, 10), xid("n1-1", 79, 11), xid("n1-1", 13, 12));
        send(
                "n1",
                report("n1", 2, hit.state(FINISHED).endedAt(at(11)).endEstimated(false))
                        .xids(storm));
        send(
                "n2",
                report("n2", 1)
                        .findings(List.of(
                                Finding.of("nic-down", Finding.CRITICAL, "The NIC mlx5_0 is down."),
                                Finding.of("fabric-unregistered", Finding.CRITICAL, "")
                                        .onGpu("n2-0"))));
        pass(Duration.ofSeconds(20));
        send(
                "n1",
                report("n1", 3, job("spared", 1, RUNNING, rank(0, "n1", 1)).startedAt(at(35)))
                        .xids(List.of(xid("n1-1", 48, 30))));

        FaultRanking.Item worst = ranking("").items().getFirst();
        assertThat(worst.gpu().uuid()).isEqualTo("n1-1");
        assertThat(worst.causes())
                .containsExactly(
                        new FaultRanking.Cause("xid-48", "double-bit memory error", 1),
                        new FaultRanking.Cause("xid-79", "fallen off the bus", 1));
        assertThat(worst.jobs()).containsExactly(new FaultRanking.Job("hit", 1, "ann"));
        assertThat(ranking("").items())
                .extracting(item -> item.gpu().uuid() + " " + item.faults())
                .containsExactly("n1-1 2", "n1-0 1");
        assertThat(ranking("by=node").items())
                .extracting(item -> item.node() + " " + item.faults() + " " + item.status())
                .containsExactly("n1 3 healthy", "n2 1 unhealthy");
        assertThat(ranking("by=code&limit=1").total()).isEqualTo(4);
        assertThat(client.faultRanking(at(25), "code", 50).items())
                .extracting(FaultRanking.Item::code)
                .containsExactly("xid-48", "nic-down");
        assertThat(Stream.of("by=rack", "limit=0", "since=monday")
                        .map(query -> http.get("/api/v1/faults?" + query).refusal()))
                .containsExactly("400 by", "400 limit", "400 since");
    }

    @Test
    void aJobsMistakeIsListedAndLeavesItsNodeWell() {
        Finding piled = Finding.warning("gpu-shared", "Shared.").onGpu("n1-0");
        send(
                "n1",
                report("n1", 1, job("j", 1, RUNNING, rank(0, "n1", 0)).findings(List.of(piled)))
                        .findings(List.of(Finding.warning("leftover-memory", "").onGpu("n1-1"))));
        put(job("unwatched", 1, RUNNING, rank(0, "n9", 0)).findings(List.of(piled)));

        assertThat(List.of(
                        health().status(),
                        node("n1").status(),
                        gpuAt("n1-0").health(),
                        gpuAt("n1-1").health()))
                .containsOnly(Status.HEALTHY);
        assertThat(node("n1").findings()).extracting(Finding::code).contains("gpu-shared", "leftover-memory");
    }

    @Test
    void aFailedCheckReachesItsNodeLeavesWithItsCardAndComesBackWithIt() throws Exception {
        send("n1", report("n1", 1));
        check("c", "n1-1", false);
        assertThat(send("n1", report("n1", 2)).failedChecks())
                .containsExactly(new ReportReply.FailedCheck("n1-1", "memory"));

        pass(Duration.ofSeconds(1));
        send(
                "n1",
                report("n1", 3).gpus(List.of(gpu("n1", 0).build(), gpu("new", 1).build())));
        assertThat(health().status()).isEqualTo(Status.HEALTHY);
        assertThat(history("n1-1").findings())
                .singleElement()
                .extracting(Finding::clearedAt)
                .isEqualTo(at(1));
        assertThat(ranking("").items())
                .singleElement()
                .satisfies(item -> assertThat(item.status()).isNull());

        send("n2", report("n2", 1).gpus(List.of(gpu("n1", 1).build())));
        assertThat(node("n2").status()).isEqualTo(Status.UNHEALTHY);

        client.removeNode("n2");
        stop();
        resume();
        assertThat(health().status()).isEqualTo(Status.HEALTHY);
        assertThat(health().findings()).isEmpty();
    }

    @Test
    void everyCordonsReasonIsKeptOnce() throws Exception {
        send("n1", report("n1", 1));
        for (String reason : List.of("fan", "cable", "fan", "cable")) {
            client.cordon("n1-0", reason);
        }

        assertThat(gpuAt("n1-0").cordon().earlier()).extracting(Cordon::reason).containsExactly("fan");
        assertThat(gpuAt("n1-0").findings().getFirst().message()).startsWith("Cordoned: fan; again: cable.");
    }

    @Test
    void xidsAreCountedOnceAndNicsAndCausesHaveSeries() {
        List<NicReading> nics = List.of(
                new NicReading("mlx5_0", 1, true, 400.0, 2L, null), new NicReading("mlx5_1", 1, false, null, null, 5L));
        send("n1", report("n1", 1).xids(List.of(xid("n1-1", 79, 1))));
        send("n1", report("n1", 2).xids(List.of(xid("n1-1", 79, 1), xid("n1-1", 79, 2), xid("n1-0", 13, 2))));
        send("n1", report("n1", 3).nics(nics).findings(List.of(HOT)));
        stop();
        resume();

        assertThat(http.get("/metrics/gpus")
                        .text()
                        .lines()
                        .filter(line -> line.matches("gpuplace_(nic|fault|gpu_xids).*")))
                .containsExactly(
                        "gpuplace_fault_info{node=\"n1\",uuid=\"n1-0\",code=\"thermal-slowdown\",severity=\"warning\",cause=\"Hot.\"} 1",
                        "gpuplace_gpu_xids_total{node=\"n1\",uuid=\"n1-1\",xid=\"79\"} 2",
                        "gpuplace_gpu_xids_total{node=\"n1\",uuid=\"n1-0\",xid=\"13\"} 1",
                        "gpuplace_nic_up{node=\"n1\",nic=\"mlx5_0\",port=\"1\"} 1",
                        "gpuplace_nic_up{node=\"n1\",nic=\"mlx5_1\",port=\"1\"} 0",
                        "gpuplace_nic_rate_bytes_per_second{node=\"n1\",nic=\"mlx5_0\",port=\"1\"} 50000000000",
                        "gpuplace_nic_link_downs_total{node=\"n1\",nic=\"mlx5_0\",port=\"1\"} 2",
                        "gpuplace_nic_errors_total{node=\"n1\",nic=\"mlx5_1\",port=\"1\"} 5");
        assertThat(http.put(
                                "/api/v1/nodes/n1",
                                report("n1", 4)
                                        .nics(List.of(nics.getFirst(), nics.getFirst()))
                                        .build())
                        .refusal())
                .isEqualTo("400 nics[1].port");
    }

    @Test
    void aModelsSpeedIsTheMedianOfItsOtherGpusLastResults() throws Exception {
        List<String> gpus = List.of("a", "b", "c", "d", "a", "simulated");
        List<Double> speeds = List.of(1.0, 1490.0, 1510.0, 700.0, 1500.5, 9.0);
        for (int i = 0; i < gpus.size(); i++) {
            Map<String, Object> figures =
                    Map.of("ranks", List.of(Map.of("gpu", gpus.get(i), "onDeviceGBps", speeds.get(i))));
            put(job("c" + i, 1, FINISHED, rank(0, "n1", 0).gpus(List.of(new GpuRef(gpus.get(i), 0, null, "H 100"))))
                    .simulated(gpus.get(i).equals("simulated"))
                    .checks(List.of(new CheckResult("memory", true, null, List.of(), figures))));
        }

        assertThat(client.modelSpeed("H 100", "d")).isEqualTo(new ModelSpeed("H 100", 3, 1500.5));
        assertThat(http.get("/api/v1/speeds?model=T4").as(ModelSpeed.class)).isEqualTo(new ModelSpeed("T4", 0, null));
    }
}
