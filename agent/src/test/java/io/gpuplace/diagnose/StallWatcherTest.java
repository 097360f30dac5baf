package io.gpuplace.diagnose;

import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.api.Finding;
import io.gpuplace.api.Placement;
import io.gpuplace.api.Rank;
import io.gpuplace.api.ReportReply;
import io.gpuplace.api.internal.evidence.NodeEvidence;
import io.gpuplace.api.internal.evidence.RankProcess;
import io.gpuplace.machine.GpuDevice;
import io.gpuplace.machine.MachineBuilder;
import io.gpuplace.monitor.collect.DriverSample;
import io.gpuplace.monitor.collect.Sample;
import io.gpuplace.monitor.rules.NicRules;
import io.gpuplace.placement.TestNode;
import io.gpuplace.system.gpu.GpuActivity;
import io.gpuplace.system.gpu.GpuSample;
import io.gpuplace.system.node.LocalNode;
import io.gpuplace.system.node.Nodes;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The agent's side of job-stalled, for two real processes on GPUs whose readings the test sets. */
class StallWatcherTest {
    private static final Duration STALL_AFTER = Duration.ofMillis(40);
    private static final Duration INTERVAL = Duration.ofMillis(10);
    private static final List<GpuDevice> GPUS = MachineBuilder.flat(2).gpus();
    private static final GpuActivity WORKS = new GpuActivity(100.0, 60.0, 30.0, 20.0, null, null, null);
    private static final GpuActivity SPINS = new GpuActivity(100.0, 1.0, 0.0, 0.0, null, null, null);
    private static final GpuActivity IDLE = new GpuActivity(0.0, 0.0, 0.0, 0.0, null, null, null);

    private final List<Process> ranks = new ArrayList<>();
    private final List<NodeEvidence> sent = new ArrayList<>();
    private final Deque<Runnable> watches = new ArrayDeque<>();
    private List<NicRules.Fault> nicFaults = List.of();
    private List<Finding> findings = List.of();
    private long nanos;
    private StallWatcher watcher;

    @BeforeEach
    void start(@TempDir Path folder) throws IOException {
        for (int rank = 0; rank < 2; rank++) {
            ranks.add(new ProcessBuilder("sleep", "120").start());
        }
        LocalNode node = Nodes.open(new TestNode(folder).settings(""));
        EvidenceSink sink = (job, inspection, evidence) ->
                sent.add(new NodeEvidence(job.id(), job.launch(), job.user(), inspection, evidence));
        watcher = new StallWatcher(node, STALL_AFTER, sink, watches::add, () -> nanos);
    }

    @AfterEach
    void stop() {
        ranks.forEach(Process::destroyForcibly);
    }

    /** So many samples, each followed by the watches that it began. Without activities, the job is not there. */
    private void sample(int count, GpuActivity... activities) {
        for (int i = 0; i < count; i++) {
            nanos += INTERVAL.toNanos();
            List<GpuSample> devices = new ArrayList<>();
            List<Rank> listed = new ArrayList<>();
            for (int rank = 0; rank < activities.length; rank++) {
                GpuDevice gpu = GPUS.get(rank);
                devices.add(new GpuSample(
                        gpu,
                        GpuSample.readingBuilder(gpu).build(),
                        List.of(),
                        true,
                        List.of(),
                        null,
                        null,
                        activities[rank]));
                listed.add(Rank.builder(rank, "n1", rank)
                        .seen(new Rank.Seen(
                                List.of(gpu.toRef()),
                                null,
                                null,
                                ranks.get(rank).pid()))
                        .build());
            }
            Sample sample = new Sample();
            sample.driver = new DriverSample(devices, List.of(), null, null);
            sample.jobs = listed.isEmpty()
                    ? List.of()
                    : List.of(Placement.builder(2)
                            .id("j")
                            .launch("L")
                            .user("ann")
                            .state(Placement.RUNNING)
                            .ranks(listed)
                            .build());
            sample.nicFaults = nicFaults;
            findings.forEach(sample::raise);
            watcher.sampled(sample);
            runWatches();
        }
    }

    private void runWatches() {
        while (!watches.isEmpty()) {
            watches.remove().run();
        }
    }

    private List<String> told() {
        return sent.stream()
                .map(each -> each.evidence() == null ? "moves" : "still")
                .toList();
    }

    @Test
    void aPartIsToldOfWhenItHasStoodStillAgainWhileItSpinsAndWhenItMoves() {
        sample(1);
        sample(10, WORKS, SPINS);
        sample(3, SPINS, IDLE);
        assertThat(sent).isEmpty();

        sample(1, SPINS, IDLE);
        assertThat(told()).containsExactly("still");
        assertThat(sent.getFirst().evidence().processes())
                .map(RankProcess::pid)
                .containsExactly((int) ranks.get(0).pid(), (int) ranks.get(1).pid());

        sample(4, SPINS, IDLE);
        sample(10, WORKS, WORKS);
        assertThat(told()).containsExactly("still", "still", "moves");
    }

    @Test
    void anIdlePartIsLookedAtOnceUntilARankChanges() throws InterruptedException {
        sample(1);
        sample(30, IDLE, IDLE);
        assertThat(told()).endsWith("still").containsOnlyOnce("still");

        ranks.get(1).destroyForcibly().waitFor();
        sample(30, IDLE, IDLE);
        assertThat(told()).endsWith("still", "moves", "still");
    }

    @Test
    void aRankHasTheFaultsOfItsGpuAndItsNicButNoFindingThatNamesAnotherJob() {
        var port = new NicRules.PortFacts(
                "mlx5_1", "mlx5_1", null, 0, null, Set.of(GPUS.get(1).pci().card()));
        nicFaults = List.of(new NicRules.Fault(port, "nic-down", Finding.CRITICAL, "is down", ""));
        String uuid = GPUS.getFirst().uuid().text();
        findings = List.of(
                Finding.warning("thermal-slowdown", "It is hot.").onGpu(uuid),
                Finding.warning("leftover-memory", "Bob's job left it.").onGpu(uuid));
        sample(1, SPINS, SPINS);

        watcher.replied(new ReportReply(
                true,
                1,
                null,
                null,
                null,
                null,
                false,
                List.of(new ReportReply.Inspect(1, "j", "L", "ann", 500, 500)),
                null,
                null,
                null));
        runWatches();

        assertThat(sent.getFirst().evidence().processes())
                .map(RankProcess::findings)
                .containsExactly(
                        List.of(new RankProcess.Fault(false, "It is hot.")),
                        List.of(new RankProcess.Fault(true, "the nearest NIC, mlx5_1, is down.")));
    }

    @Test
    void aBusyGpuThatDoesNotSayWithWhatIsTakenToWork() {
        sample(1);
        sample(20, new GpuActivity(100.0, null, null, null, null, null, null), IDLE);

        assertThat(sent).isEmpty();
    }

    @Test
    void whatAnEarlierRunOfTheAgentMayHaveSaidIsTakenBack() {
        sample(5, WORKS, WORKS);

        assertThat(told()).containsExactly("moves");
    }

    @Test
    void aLaunchThatStartsAgainIsNoLongerStill() {
        sample(1);
        sample(6, SPINS, IDLE);
        sample(2);
        sample(1, IDLE, IDLE);

        assertThat(told()).containsExactly("still", "moves");
    }

    @Test
    void oneUsersRequestsLeaveRoomForOthersAndForStalls() {
        Sample sample = new Sample();
        sample.driver = new DriverSample(List.of(), List.of(), null, null);
        List<Placement> jobs = new ArrayList<>();
        List<ReportReply.Inspect> asked = new ArrayList<>();
        for (int job = 1; job <= 9; job++) {
            String user = job < 9 ? "ann" : "bob";
            jobs.add(Placement.builder(2)
                    .id("j" + job)
                    .launch("L")
                    .user(user)
                    .state(Placement.RUNNING)
                    .build());
            asked.add(new ReportReply.Inspect(job, "j" + job, "L", user, 20, 20));
        }
        sample.jobs = jobs;
        watcher.sampled(sample);

        watcher.replied(new ReportReply(true, 1, null, null, null, null, false, asked, null, null, null));
        nanos += STALL_AFTER.toNanos();
        watcher.sampled(sample);
        runWatches();

        assertThat(sent)
                .map(NodeEvidence::inspection)
                .containsExactly(1L, 2L, 9L, NodeEvidence.UNASKED, NodeEvidence.UNASKED);
    }

    @Test
    void aRequestIsAnsweredOnceAndOnlyForTheJobsOwnUser() {
        sample(1);
        sample(1, WORKS, WORKS);
        var asked = List.of(
                new ReportReply.Inspect(7, "j", "L", "ann", 60_000, 20),
                new ReportReply.Inspect(8, "j", "L", "bob", 20, 20));
        for (int reply = 0; reply < 2; reply++) {
            watcher.replied(new ReportReply(true, 1, null, null, null, null, false, asked, null, null, null));
            runWatches();
        }

        assertThat(sent).map(NodeEvidence::inspection).containsExactly(7L);
        assertThat(sent.getFirst().evidence().watch().tooShort()).isTrue();
    }
}
