package io.gpuplace.placement.claim;

import static io.gpuplace.placement.TestNode.mpirun;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.gpuplace.api.Finding;
import io.gpuplace.base.Refusal;
import io.gpuplace.machine.GpuDevice;
import io.gpuplace.placement.PlacementRequest;
import io.gpuplace.placement.RankRequest;
import io.gpuplace.placement.TestNode;
import io.gpuplace.plan.Slot;
import io.gpuplace.system.linux.ProcessId;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ClaimAllocatorTest {
    private static final String SLURM = "SLURM_JOB_ID=7 CUDA_VISIBLE_DEVICES=0,1 ";

    @TempDir
    Path root;

    private TestNode test;

    @BeforeEach
    void open() {
        test = new TestNode(root);
    }

    private ClaimAllocator allocator(PlacementRequest request) {
        return new ClaimAllocator(test.node(), test.node().machine(), request);
    }

    private Claim reserve(ProcessId process, String variables) {
        return allocator(test.request(process, variables)
                        .withCoreShares(test.node().gpus(), 1))
                .reserve()
                .claim();
    }

    private Claim reserve(String variables) {
        return reserve(test.start(null, variables), variables);
    }

    /** As the first of a launcher's ranks does for all of them. */
    private ClaimAllocator.Reservation reserveAll(ProcessId launcher, int size, String variables) {
        PlacementRequest own = test.request(test.start(launcher, mpirun(0, size)), mpirun(0, size) + variables);
        List<RankRequest> ranks = new ArrayList<>(own.ranks());
        while (ranks.size() < size) {
            ranks.add(new RankRequest(ranks.size(), null, null, ranks.getFirst().grant()));
        }
        return allocator(own.forAllLocalRanks(ranks, test.node().gpus())).reserve();
    }

    private static List<Integer> gpus(Claim claim) {
        return claim.slots().stream()
                .flatMap(claimed -> claimed.slot().gpus().stream())
                .map(GpuDevice::index)
                .toList();
    }

    @Test
    void aGpuIsHeldUntilItsProcessEnds() {
        ProcessId first = test.start(null, "");
        List<Integer> held = gpus(reserve(first, "GPUPLACE_GPUS_PER_RANK=4"));
        assertThatThrownBy(() -> reserve(""))
                .hasMessageContaining("0 free GPUs")
                .hasMessageContaining("(pid " + first.pid() + ")");

        test.end(first);
        assertThat(gpus(reserve(""))).hasSize(1).isSubsetOf(held);
    }

    @Test
    void slotsOfRanksThatHaveNotStartedLastAsLongAsTheirLauncher() {
        ProcessId launcher = test.start(null, "");
        Claim claim = reserveAll(launcher, 4, "").claim();
        assertThatThrownBy(() -> reserve("")).isInstanceOf(Refusal.class);

        test.end(launcher);
        assertThat(gpus(reserve("GPUPLACE_GPUS_PER_RANK=3")))
                .isEqualTo(gpus(claim).subList(1, 4));
    }

    @Test
    void aNestedRunMayHaveTheOuterRunsGpus() {
        ProcessId outer = test.start(null, "");
        reserve(outer, "GPUPLACE_GPUS_PER_RANK=4");
        assertThat(gpus(reserve(test.start(outer, ""), ""))).hasSize(1);
    }

    @Test
    void aRestartedAttemptTakesOverSlotsThatWereOnlyKeptForTheLastOne() {
        ProcessId launcher = test.start(null, "");
        test.end(reserveAll(launcher, 4, "").claim().slots().getFirst().holder());
        assertThat(gpus(reserveAll(launcher, 4, "SLURM_RESTART_COUNT=1").claim()))
                .containsExactly(0, 1, 2, 3);
    }

    @Test
    void aNestedPlanThatGivesAwayAnotherRanksGpuSaysSo() throws IOException {
        ProcessId launcher = test.start(null, "");
        ClaimAllocator.Reservation outer = reserveAll(launcher, 2, "");
        arrive(outer, test.start(launcher, mpirun(1, 2)));
        ProcessId first = outer.claim().slots().getFirst().holder();

        assertThat(reserveAll(first, 2, "GPUPLACE_GPUS_PER_RANK=2").displacesRunningRank())
                .isTrue();
    }

    private static void arrive(ClaimAllocator.Reservation reservation, ProcessId rank) throws IOException {
        Files.writeString(Arrivals.fileOf(reservation.file(), 1), rank + " 1\n", StandardOpenOption.CREATE_NEW);
    }

    @Test
    void programsFromOneRanksShellGetAGpuEach() {
        ProcessId shell = test.start(test.start(null, ""), mpirun(0, 1));
        List<Integer> given = new ArrayList<>();
        for (int i = 0; i < 4; i++) {
            given.addAll(gpus(reserve(test.start(shell, mpirun(0, 1)), mpirun(0, 1))));
        }

        assertThat(given).containsExactlyInAnyOrder(0, 1, 2, 3);
        assertThatThrownBy(() -> reserve(test.start(shell, mpirun(0, 1)), mpirun(0, 1)))
                .hasMessageContaining("GPU 3 (")
                .hasMessageContaining("is held by");
    }

    @Test
    void underASchedulerOneProgramTooManyFromEachRanksShellShares() {
        ProcessId launcher = test.start(null, "");
        List<Integer> given = new ArrayList<>();
        for (int rank : List.of(0, 0, 1, 1)) {
            given.addAll(gpus(reserve(test.start(launcher, mpirun(rank, 2)), SLURM + mpirun(rank, 2))));
        }

        assertThat(given).containsExactlyInAnyOrder(0, 0, 1, 1);
    }

    @Test
    void underASchedulerProgramsThatMustShareAreSpreadEvenly() {
        ProcessId shell = test.start(test.start(null, ""), mpirun(0, 1));
        List<Integer> given = new ArrayList<>();
        for (int i = 0; i < 6; i++) {
            given.addAll(gpus(reserve(test.start(shell, mpirun(0, 1)), SLURM + mpirun(0, 1))));
        }

        assertThat(given).containsExactlyInAnyOrder(0, 0, 0, 1, 1, 1);
    }

    @Test
    void aSlotThatIsKeptForOneJobsRankIsNotGivenToAnotherJobOfTheScript() {
        ProcessId script = test.start(null, "");
        Claim first = reserveAll(script, 2, "GPUPLACE_JOB_ID=a").claim();

        assertThat(gpus(reserveAll(script, 2, "GPUPLACE_JOB_ID=b").claim())).doesNotContainAnyElementsOf(gpus(first));
    }

    @Test
    void aRankThatPlansForItselfTakesItsKeptSlotBackSoThatNoOtherCanArriveInIt() {
        ProcessId launcher = test.start(null, "");
        ClaimAllocator.Reservation first = reserveAll(launcher, 2, "GPUPLACE_GPUS_PER_RANK=2");
        ProcessId late = test.start(launcher, mpirun(1, 2));

        assertThat(ClaimAllocator.hasLaunchBegun(test.node(), test.request(late, mpirun(1, 2))))
                .isTrue();
        assertThat(gpus(reserve(late, mpirun(1, 2))))
                .isSubsetOf(gpus(first.claim()).subList(2, 4));
        assertThatThrownBy(() -> arrive(first, late)).isInstanceOf(FileAlreadyExistsException.class);
    }

    @Test
    void aNestedRunStaysOnTheOuterRunsGpuAndASecondBesideItDoesNot() {
        ProcessId earlier = test.start(null, "");
        reserve(earlier, "GPUPLACE_GPUS_PER_RANK=3");
        ProcessId outer = test.start(null, "");
        List<Integer> given = gpus(reserve(outer, ""));
        test.end(earlier);

        assertThat(gpus(reserve(test.start(outer, ""), ""))).isEqualTo(given);
        assertThat(gpus(reserve(test.start(outer, ""), ""))).doesNotContainAnyElementsOf(given);
    }

    @Test
    void aSlotLastsWhileADescendantThatInheritedItsNameOrItsGroupDoes() {
        ProcessId rank = test.start(null, "");
        Path file = allocator(test.request(rank, "GPUPLACE_GPUS_PER_RANK=4"))
                .reserve()
                .file();
        ProcessId daemon = test.start(null, "GPUPLACE_LOCAL_RANK=0 GPUPLACE_CLAIM=" + StoredClaim.nameOf(file));
        ProcessId child = test.start(rank, "A=1");
        test.end(rank);
        assertThatThrownBy(() -> reserve(""))
                .hasMessageContaining("(pid " + daemon.pid() + ", which its rank started)");

        test.end(daemon);
        test.orphan(child, rank.pid());
        assertThatThrownBy(() -> reserve("")).hasMessageContaining("(pid " + child.pid() + ", which");

        test.end(child);
        assertThat(gpus(reserve("GPUPLACE_GPUS_PER_RANK=4"))).hasSize(4);
    }

    @Test
    void underASchedulerAnotherClaimIsAvoidedButStopsNothing() {
        assertThat(List.of(gpus(reserve(SLURM)), gpus(reserve(SLURM)))).containsExactly(List.of(0), List.of(1));
        assertThat(reserve(SLURM).findings()).extracting(Finding::code).contains("gpu-busy");
    }

    @Test
    void anUnwritableStateDirectoryStopsOnlyAJobWithoutAScheduler() {
        test.write("state", "a file");
        assertThatThrownBy(() -> reserve("")).hasMessageContaining("--state-dir");
        assertThat(reserve(SLURM).findings()).extracting(Finding::code).contains("state-unwritable");
    }

    @Test
    void onlyARequestThatCouldEverFitIsWorthQueueing() {
        reserve("GPUPLACE_GPUS_PER_RANK=4");
        assertThat(allocator(test.request(test.start(null, ""), "GPUPLACE_GPUS_PER_RANK=4"))
                        .wouldFitAnIdleNode())
                .isTrue();
        assertThat(allocator(test.request(test.start(null, ""), "GPUPLACE_GPUS_PER_RANK=5"))
                        .wouldFitAnIdleNode())
                .isFalse();
    }

    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3, 4})
    void whateverStartsAndEndsNoGpuOrCpuIsHeldTwiceAndNoFreeOneIsRefused(long seed) {
        Random random = new Random(seed);
        Map<ProcessId, Slot> running = new LinkedHashMap<>();
        for (int step = 0; step < 40; step++) {
            int wanted = 1 + random.nextInt(3);
            while (running.values().stream()
                                    .mapToInt(slot -> slot.gpus().size())
                                    .sum()
                            + wanted
                    > 4) {
                ProcessId ending = List.copyOf(running.keySet()).get(random.nextInt(running.size()));
                test.end(ending);
                running.remove(ending);
            }
            ProcessId process = test.start(null, "");
            Slot given = reserve(process, "GPUPLACE_GPUS_PER_RANK=" + wanted)
                    .slots()
                    .getFirst()
                    .slot();

            assertThat(given.gpus()).hasSize(wanted);
            for (Slot other : running.values()) {
                assertThat(given.gpus()).doesNotContainAnyElementsOf(other.gpus());
                assertThat(given.cpus().intersects(other.cpus())).isFalse();
            }
            running.put(process, given);
        }
    }

    @Test
    void launchesThatRaceGetDifferentGpus() throws Exception {
        for (int round = 0; round < 10; round++) {
            List<ProcessId> processes =
                    Stream.generate(() -> test.start(null, "")).limit(4).toList();
            List<Callable<Claim>> launches = processes.stream()
                    .<Callable<Claim>>map(process -> () -> reserve(process, ""))
                    .toList();
            List<Integer> given = new ArrayList<>();
            try (var threads = Executors.newFixedThreadPool(4)) {
                for (Future<Claim> claim : threads.invokeAll(launches)) {
                    given.addAll(gpus(claim.get()));
                }
            }
            assertThat(given).containsExactlyInAnyOrder(0, 1, 2, 3);
            ClaimStore claims = ClaimAllocator.storeOf(test.node());
            assertThat(claims.confirmed(_ -> {})).isEqualTo(claims.current(_ -> {}));
            processes.forEach(test::end);
        }
    }
}
