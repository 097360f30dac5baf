package io.gpuplace.monitor;

import static io.gpuplace.monitor.FixtureNode.GIB;
import static io.gpuplace.monitor.FixtureNode.openMpi;
import static io.gpuplace.monitor.FixtureNode.uuid;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.gpuplace.api.AllocationRef;
import io.gpuplace.api.NodeReport;
import io.gpuplace.api.PartUsage;
import io.gpuplace.api.Placement;
import io.gpuplace.api.ReportReply;
import io.gpuplace.api.Usage;
import io.gpuplace.api.internal.UsageSum;
import io.gpuplace.system.gpu.GpuActivity;
import io.gpuplace.system.linux.WaitStatus;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The summaries that the agent keeps of ranks and GPUs. Samples are ten seconds apart. */
class UsageTest extends OnFixtureNode {

    @BeforeEach
    void start() {
        node.utilization = 0;
        node.watts = 100.0;
        node.sample();
    }

    /** Rank N, as process 200 + N, planned on GPU N. */
    private void launch(int size) throws IOException {
        int[] pids = new int[size];
        for (int rank = 0; rank < size; rank++) {
            pids[rank] = 200 + rank;
            node.start(pids[rank], FixtureNode.LAUNCHER, openMpi(rank, size));
        }
        node.claim("j", "openmpi", true, pids);
    }

    private void busy(int gpu, double percent, double watts) {
        node.activities.put(gpu, new GpuActivity(percent, percent / 2, percent / 4, percent / 5, watts, null, null));
    }

    private Usage rank(int rank) {
        return node.onlyJob().usage().ranks().get(rank).usage();
    }

    @Test
    void aRankHasTheMeansOfTheIntervalsAndNotTheReadingsOfTheirMoments() throws IOException {
        launch(2);
        node.hold(0, 200, 2 * GIB);
        busy(0, 100, 500);
        node.sample();
        node.hold(0, 200, 8 * GIB);
        busy(0, 60, 300);
        PartUsage usage = node.onlyJob().usage();

        Usage.Timeline timeline = usage.ranks().getFirst().usage().timeline();
        assertThat(usage.ranks().getFirst().usage())
                .isEqualTo(new Usage(
                        20, 80.0, 100.0, 5 * GIB, 8 * GIB, 16 * GIB, 40.0, 20.0, 16.0, 8000.0, null, 0.0, 0.0, null,
                        null, timeline));
        assertThat(timeline.utilizationPercent()).containsExactly(100, 60);
        assertThat(timeline.memoryPercent()).containsExactly(13, 50);
        assertThat(usage.gpus())
                .extracting(
                        PartUsage.OfGpu::uuid,
                        gpu -> gpu.usage().meanUtilizationPercent(),
                        gpu -> gpu.usage().unopenedSeconds())
                .containsExactly(tuple(uuid(0), 80.0, 0.0), tuple(uuid(1), 0.0, 20.0));
    }

    @Test
    void theWorkOfAnIntervalIsAllThatOfARankWhichCameOrWentInIt() throws IOException {
        node.now = node.now.plusSeconds(6);
        launch(1);
        node.now = node.now.minusSeconds(6);
        node.hold(0, 200, GIB);
        // Four seconds at 90% and 600 W, after six idle ones at 100 W.
        busy(0, 36, 300);
        assertThat(rank(0))
                .extracting(Usage::measuredSeconds, Usage::meanUtilizationPercent, Usage::energyJoules)
                .containsExactly(4.0, 90.0, 2400.0);

        node.exit(200, new WaitStatus(0));
        node.now = node.now.minusSeconds(1);
        busy(0, 9, 150);
        assertThat(rank(0))
                .extracting(
                        Usage::measuredSeconds,
                        Usage::meanUtilizationPercent,
                        Usage::energyJoules,
                        Usage::meanMemoryBytes)
                .containsExactly(5.0, 90.0, 3000.0, GIB);
    }

    @Test
    void aRankThatEndsGetsBackTheEnergyThatWasGuessedTooHigh() throws IOException {
        launch(1);
        node.hold(0, 200, GIB);
        busy(0, 30, 700);
        node.sample();
        node.exit(200, new WaitStatus(0));
        node.now = node.now.minusSeconds(1);
        // The counter has risen by 3,000 J in both intervals, of which the last nine seconds took 900 J.
        busy(0, 3, -400);

        assertThat(rank(0).energyJoules()).isEqualTo(2100);
    }

    @Test
    void ranksOnOneGpuHaveTheirOwnUtilisationOrAMarkThatItIsTheCards() throws IOException {
        launch(2);
        node.hold(0, 200, GIB);
        node.hold(0, 201, 2 * GIB);
        node.activities.put(0, new GpuActivity(70.0, 35.0, null, null, 400.0, Map.of(200, 60, 201, 10), null));
        PartUsage usage = node.onlyJob().usage();
        assertThat(usage.ranks())
                .extracting(PartUsage.OfRank::usage)
                .extracting(
                        Usage::meanUtilizationPercent,
                        Usage::peakMemoryBytes,
                        Usage::smActivityPercent,
                        Usage::shared,
                        Usage::utilizationOfCard)
                .containsExactly(tuple(60.0, GIB, 35.0, true, null), tuple(10.0, 2 * GIB, 35.0, true, null));
        assertThat(usage.gpus().getFirst().usage())
                .extracting(Usage::meanUtilizationPercent, Usage::energyJoules, Usage::shared)
                .containsExactly(70.0, 4000.0, null);

        busy(0, 70, 400);
        assertThat(rank(1).utilizationOfCard()).isTrue();
    }

    @Test
    void ranksOnOneGpuAreTogetherNoBusierThanItWas() throws IOException {
        launch(2);
        node.hold(0, 200, GIB);
        node.hold(0, 201, GIB);
        node.activities.put(0, new GpuActivity(40.0, null, null, null, null, Map.of(200, 60, 201, 20), null));

        assertThat(node.onlyJob().usage().ranks())
                .extracting(rank -> rank.usage().meanUtilizationPercent())
                .containsExactly(30.0, 10.0);
    }

    @Test
    void ranksThatEndTogetherDivideTheirLastIntervalAsTheyDidTheOneBefore() throws IOException {
        launch(2);
        node.hold(0, 200, GIB);
        node.hold(0, 201, GIB);
        node.activities.put(0, new GpuActivity(80.0, null, null, null, null, Map.of(200, 60, 201, 20), null));
        node.sample();
        node.now = node.now.plusSeconds(9);
        node.exit(200, new WaitStatus(0));
        node.now = node.now.minusSeconds(1);
        node.now = node.exit(201, new WaitStatus(0)).minusSeconds(10);
        node.activities.put(0, new GpuActivity(40.0, null, null, null, null, Map.of(), null));

        assertThat(node.onlyJob().usage().ranks())
                .extracting(rank -> rank.usage().meanUtilizationPercent())
                .containsExactly(45.0, 15.0);
    }

    @Test
    void underMpsTheServersWorkIsNotTakenForNone() throws IOException {
        launch(1);
        node.hold(0, 200, GIB);
        node.hold(0, 999, GIB);
        node.activities.put(0, new GpuActivity(70.0, null, null, null, null, Map.of(999, 70), null));

        assertThat(rank(0))
                .extracting(Usage::meanUtilizationPercent, Usage::utilizationOfCard)
                .containsExactly(70.0, true);
    }

    @Test
    void aStrayContextDoesNotCountInARanksMean() throws IOException {
        launch(2);
        node.hold(0, 200, GIB);
        node.hold(0, 201, GIB);
        node.hold(1, 201, GIB);
        node.activities.put(0, new GpuActivity(80.0, null, null, null, null, Map.of(200, 80), null));
        busy(1, 90, 400);

        assertThat(node.onlyJob().usage().ranks())
                .extracting(rank -> rank.usage().meanUtilizationPercent())
                .containsExactly(80.0, 90.0);
    }

    @Test
    void anAllocationCountsEachGpuOnceWhateverItsSteps() throws IOException {
        AllocationRef allocation = AllocationRef.of(AllocationRef.SLURM, "7");
        node.record(".extern", allocation, null);
        node.sample();
        node.start(200, 1, Map.of());
        node.record(".0", allocation, 200);
        node.hold(0, 200, GIB);
        busy(0, 90, 400);

        assertThat(node.sample().jobs())
                .extracting(
                        Placement::id,
                        job -> job.usage().ranks().size(),
                        job -> job.usage().gpus().stream()
                                .map(gpu -> tuple(
                                        gpu.usage().meanUtilizationPercent(),
                                        gpu.usage().unopenedSeconds()))
                                .toList())
                .containsExactly(tuple("7.extern", 0, List.of(tuple(45.0, 10.0))), tuple("7.0", 1, List.of()));
    }

    @Test
    void stepsThatFollowEachOtherInOneIntervalCountItsWorkOnce() throws IOException {
        AllocationRef allocation = AllocationRef.of(AllocationRef.SLURM, "7");
        node.start(200, 1, Map.of());
        node.record(".0", allocation, 200);
        node.hold(0, 200, GIB);
        busy(0, 100, 500);
        node.sample();
        node.exit(200, new WaitStatus(0));
        node.start(300, 1, Map.of());
        node.record(".1", allocation, 300);
        node.now = node.now.minusSeconds(1);
        // One more second of the first step's work. The second has yet to open the GPU.
        busy(0, 10, 140);

        var sum = new UsageSum();
        node.sample().jobs().forEach(job -> job.usage().gpus().forEach(gpu -> sum.add(gpu.usage())));

        assertThat(sum.build())
                .extracting(Usage::measuredSeconds, Usage::meanUtilizationPercent, Usage::energyJoules)
                .containsExactly(20.0, 55.0, 6400.0);
    }

    @Test
    void anotherJobsWorkOnAGrantedGpuIsNotThisOnes() throws IOException {
        node.record(".extern", AllocationRef.of(AllocationRef.SLURM, "7"), null);
        node.start(300, FixtureNode.LAUNCHER, openMpi(0, 1));
        node.hold(0, 300, GIB);
        busy(0, 90, 400);

        assertThat(node.sample().jobs())
                .extracting(job -> job.usage().gpus().getFirst().usage().meanUtilizationPercent())
                .containsExactly(0.0, 90.0);
    }

    @Test
    void aRankThatIsFoundLateHasBeenIdleSinceItsStart() throws IOException {
        for (int i = 0; i < 8; i++) {
            node.sample();
        }
        node.start(300, FixtureNode.LAUNCHER, openMpi(0, 1));
        node.hold(0, 300, GIB);
        busy(0, 90, 400);

        assertThat(rank(0))
                .extracting(Usage::measuredSeconds, Usage::unopenedSeconds, Usage::meanUtilizationPercent)
                .containsExactly(90.0, 80.0, 10.0);
    }

    @Test
    void cpuTimeIsThatOfTheRankAndItsChildren() throws IOException {
        launch(1);
        node.write("proc/200/stat", "200 (a) S 100" + " 0".repeat(9) + " 300 50 100 0 0 0 0 0 2000 0");
        node.write("proc/200/task/200/children", "250 ");
        node.write("proc/250/stat", "250 (a) S 200" + " 0".repeat(9) + " 1000 0 0 0 0 0 0 0 2500 0");
        node.sample();
        assertThat(rank(0).cpuSeconds()).isEqualTo(14.5);
        node.restart();
        node.sample();
        assertThat(rank(0).cpuSeconds()).isEqualTo(14.5);
    }

    @Test
    void aSummaryOutlastsAKilledAgentAndAnOutageAndLeavesTheGapUnknown() throws IOException {
        launch(1);
        node.hold(0, 200, GIB);
        busy(0, 90, 400);
        node.sample();
        node.sample();
        node.crash();
        node.sample();
        busy(0, 30, 400);
        node.sample();
        node.end(200);
        node.sample();
        node.crash();

        Placement ended = node.onlyJob();
        Usage usage = ended.usage().ranks().getFirst().usage();
        assertThat(ended.state()).isEqualTo(Placement.FINISHED);
        assertThat(usage.measuredSeconds()).isEqualTo(30);
        assertThat(usage.meanUtilizationPercent()).isEqualTo(70);
        assertThat(usage.timeline().utilizationPercent()).containsExactly(90, 90, null, 30);
    }

    @Test
    void inALargeClusterARunningJobsSummaryWaitsForItsTurn() throws IOException {
        var reply = new ReportReply(true, 1, null, null, null, null, false, null, null, null, 40);
        node.reply(node.sample(), reply);
        launch(1);
        int sent = 0;
        for (int i = 0; i < 120; i++) {
            NodeReport report = node.sample();
            sent += report.jobs().getFirst().usage() == null ? 0 : 1;
            node.reply(report, reply);
        }
        // The first turn may come before anything has been measured.
        assertThat(sent).isBetween(2, 3);
    }

    @Test
    void aRunningJobsSummaryIsSentEverMoreSeldomAndUntilItIsTaken() throws IOException {
        launch(1);
        int sent = 0;
        for (int i = 0; i < 360; i++) {
            NodeReport report = node.sample();
            sent += report.jobs().getFirst().usage() == null ? 0 : 1;
            node.acknowledge(report);
        }
        assertThat(sent).isBetween(30, 40);

        node.now = node.now.plusSeconds(120);
        assertThat(node.onlyJob().usage())
                .as("a step of the clock is not measured")
                .isNull();
        for (int i = 0; i < 12; i++) {
            node.sample();
        }
        assertThat(rank(0).measuredSeconds()).isEqualTo(3730);
    }
}
