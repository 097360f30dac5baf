package io.gpuplace.diagnose;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.gpuplace.api.Diagnosis;
import io.gpuplace.api.Diagnosis.Suspect;
import io.gpuplace.api.Finding;
import io.gpuplace.api.Json;
import io.gpuplace.api.internal.evidence.Evidence;
import io.gpuplace.api.internal.evidence.NcclCounts;
import io.gpuplace.api.internal.evidence.NcclCounts.Communicator;
import io.gpuplace.api.internal.evidence.RankProcess;
import io.gpuplace.api.internal.evidence.RankProcess.State;
import io.gpuplace.api.internal.evidence.RankStack;
import io.gpuplace.api.internal.evidence.RankStack.Place;
import io.gpuplace.api.internal.judge.Judge;
import io.gpuplace.api.internal.judge.StallFinding;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The judge, on jobs that run. A rank is written as its state, and then words for its GPU and what else shows. */
class RunningJobsTest {
    private static final String WAITS = "RUNNING nccl spins";

    private final List<RankProcess> ranks = new ArrayList<>();
    private final List<RankStack> stacks = new ArrayList<>();
    private NcclCounts counts;
    private boolean tooShort;

    private void job(String... described) {
        for (String rank : described) {
            List<String> words = List.of(rank.strip().split(" ", -1));
            String uuid = words.contains("shared") ? "GPU-shared" : "GPU-" + ranks.size();
            Map<String, RankProcess.Gpu> gpus = Map.of(
                    "spins", new RankProcess.Gpu(uuid, 0, 100, 0, null, 1),
                    "fills", new RankProcess.Gpu(uuid, 0, 100, 0, null, 99),
                    "works", new RankProcess.Gpu(uuid, 0, 90, 100, null, 60),
                    "idle", new RankProcess.Gpu(uuid, 0, 0, 0, null, 0),
                    "busy", new RankProcess.Gpu(uuid, 0, 100, null, null, null));
            ranks.add(new RankProcess(
                    ranks.size(),
                    "n1",
                    100 + ranks.size(),
                    State.valueOf(words.getFirst()),
                    words.contains("writes") ? 50_000_000L : 500L,
                    words.contains("mpi"),
                    words.contains("nccl"),
                    words.stream()
                            .filter(gpus::containsKey)
                            .findAny()
                            .map(gpus::get)
                            .orElse(null),
                    words.contains("xid") ? List.of(new RankProcess.Fault(true, "It has Xid 79.")) : List.of()));
        }
    }

    private void stacks(boolean python, String... framesByRank) {
        for (String frames : framesByRank) {
            stacks.add(new RankStack(
                    stacks.size(),
                    python,
                    Stream.of(frames.split(" ", -1))
                            .map(frame -> frame.startsWith("MPI_") ? new Place("main", frame) : new Place(frame, null))
                            .toList()));
        }
    }

    private void frozen(Communicator... communicators) {
        counts = new NcclCounts("2.29.7", 4, 200, 10_000, false, 10_000, Map.of(), List.of(communicators));
    }

    private static Communicator launched(Map<Integer, Long> byRank) {
        return new Communicator(byRank, "AllReduce 21", List.of(), List.of());
    }

    private Evidence evidence() {
        var watch = new Evidence.Watch(ranks.size(), 0, 10_000, 230_000, tooShort, List.of());
        return new Evidence(watch, ranks, counts, List.of(), List.of(), stacks, List.of());
    }

    static String verdict(Evidence evidence) {
        Diagnosis diagnosis = Judge.judge(evidence);
        return diagnosis.verdict()
                + diagnosis.suspects().stream()
                        .map(suspect -> " " + suspect.rank())
                        .collect(Collectors.joining());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            # The first ranks      | The last rank             | Verdict and suspects
            RUNNING nccl spins     | ASLEEP nccl idle          | hung 3
            RUNNING nccl spins     | RUNNING nccl idle         | hung 3
            RUNNING nccl spins     | BLOCKED nccl idle         | hung 3
            RUNNING nccl spins     | STOPPED nccl spins        | hung 3
            RUNNING nccl spins     | ENDED                     | hung 3
            RUNNING nccl spins     | LOST                      | hung 3
            RUNNING nccl spins     | RUNNING nccl spins xid    | hung 3
            RUNNING nccl spins     | RUNNING nccl fills        | hung 3
            RUNNING nccl spins     | RUNNING nccl spins        | hung
            RUNNING nccl spins     | ASLEEP nccl idle writes   | slow 3
            RUNNING nccl spins     | RUNNING nccl spins writes | slow 3
            RUNNING nccl spins     | RUNNING nccl works        | slow 3
            # Loaders that read ahead for ranks that wait don't excuse the one that they wait for.
            RUNNING nccl spins writes | ASLEEP nccl idle       | hung 3
            RUNNING nccl works     | RUNNING nccl works        | progressing
            RUNNING nccl works     | ASLEEP nccl idle          | unknown
            RUNNING nccl works     | STOPPED nccl idle         | unknown
            MIXED nccl idle writes | MIXED nccl idle writes    | unknown
            # Pure arithmetic, and a driver that says nothing of the memory.
            RUNNING nccl fills     | RUNNING nccl fills        | unknown
            RUNNING spins          | RUNNING spins             | unknown
            RUNNING nccl busy      | RUNNING nccl busy         | unknown
            RUNNING mpi            | ASLEEP mpi                | hung 3
            RUNNING mpi            | ASLEEP mpi writes         | slow 3
            RUNNING mpi            | RUNNING mpi               | unknown
            RUNNING mpi works      | ASLEEP mpi                | unknown
            # Without MPI, the one that sleeps may be the one that waits.
            RUNNING                | ASLEEP                    | unknown
            ASLEEP mpi             | RUNNING mpi               | unknown
            ASLEEP nccl idle       | ASLEEP nccl idle          | unknown
            STOPPED mpi            | STOPPED mpi               | unknown
            """)
    void fromOutsideAlone(String others, String last, String expected) {
        job(others, others, others, last);

        assertThat(verdict(evidence())).isEqualTo(expected);
    }

    @Test
    void itSaysForHowLongWhoWaitsAndWhereTheSuspectIs() {
        job(WAITS, WAITS, "ASLEEP nccl idle", WAITS);
        frozen(launched(Map.of(0, 21L, 1, 21L, 2, 20L, 3, 21L)));
        stacks(true, "step step", "step step", "load_batch load_batch", "step step");

        Diagnosis diagnosis = Judge.judge(evidence());

        assertThat(diagnosis.summary()).isEqualTo("Hung for at least 4 min. 3 ranks wait for rank 2.");
        assertThat(diagnosis.suspects())
                .containsExactly(new Suspect(
                        2, "n1", 102, "GPU-2", 0, "is asleep in load_batch, and has not launched AllReduce 21"));
    }

    @Test
    void aRankThatIsLateBecauseItWaitsElsewhereIsNotBlamed() {
        job("RUNNING", "RUNNING", "RUNNING", "RUNNING");
        frozen(launched(Map.of(0, 5L, 1, 5L, 2, 4L, 3, 4L)), launched(Map.of(2, 8L, 3, 7L)));

        assertThat(verdict(evidence())).isEqualTo("hung 3");
    }

    @Test
    void aRankThatIsBehindAndWaitsInAReceiveIsNotBlamed() {
        job(WAITS, WAITS, WAITS, "ASLEEP nccl idle");
        frozen(launched(Map.of(0, 5L, 1, 5L, 2, 4L, 3, 4L)));

        assertThat(verdict(evidence())).isEqualTo("hung 3");
    }

    @Test
    void oneRanksWorkOnASharedGpuDoesNotPassForEveryones() {
        String works = "RUNNING nccl works shared";
        job(works, works, works, works);
        frozen(launched(Map.of(0, 4L, 1, 5L, 2, 5L, 3, 5L)));

        assertThat(verdict(evidence())).isEqualTo("slow 0");
    }

    @ParameterizedTest
    @CsvSource({"60, 20, 0, slow 2", "60, 45, 0, progressing", "8, 0, 0, progressing", "60, 0, 6000, unknown"})
    void aSlowRankIsLastMuchMoreOftenThanAnyOther(int its, int next, long quietMillis, String expected) {
        job(WAITS, WAITS, WAITS, WAITS);
        counts = new NcclCounts("2.29.7", 4, 200, 10_000, true, quietMillis, Map.of(2, its, 0, next), List.of());

        assertThat(verdict(evidence())).isEqualTo(expected);
        assertThat(StallFinding.of("j", evidence(), Judge.judge(evidence()))).isEmpty();
    }

    @Test
    void aShortPauseIsNotCalledAHang() {
        job(WAITS, "ASLEEP nccl idle");
        tooShort = true;

        assertThat(verdict(evidence())).isEqualTo("unknown");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            RUNNING mpi | false | MPI_Recv MPI_Recv   | a b        | hung 2
            RUNNING mpi | false | MPI_Recv MPI_Recv   | a MPI_Send | unknown
            RUNNING mpi | false | MPI_Recv solve      | a b        | progressing
            RUNNING mpi | false | MPI_Iprobe solve    | a b        | unknown
            RUNNING mpi | false | solve solve         | a a        | unknown
            ASLEEP      | true  | barrier barrier     | a b        | hung 2
            RUNNING     | true  | multiply multiply   | a b        | unknown
            """)
    void byStacks(String state, boolean python, String others, String last, String expected) {
        job(state, state, "RUNNING");
        stacks(python, others, others, last);

        assertThat(verdict(evidence())).isEqualTo(expected);
    }

    @Test
    void aWaitForACheckpointIsOnlyANote() {
        job(WAITS, "ASLEEP nccl idle writes");

        assertThat(StallFinding.of("j", evidence(), Judge.judge(evidence())))
                .contains(Finding.info(
                                "job-stalled",
                                "Job j: Waiting, but not hung. The others wait for rank 1, where work goes on. Rank 1 (n1, GPU 0,"
                                        + " pid 101) reads or writes 50 MB/s. 'gpuplace why j' shows the evidence.")
                        .onNode("n1")
                        .onRank(1));
    }

    @Test
    void nodesOutputsAreTakenApartByTheirLabels() {
        job(WAITS, "ASLEEP nccl idle");
        List<List<String>> tasks = ranks.stream()
                .map(rank -> new Evidence(
                        evidence().watch(), List.of(rank), null, List.of(), List.of(), List.of(), List.of()))
                .map(part -> Json.writeIndented(part).lines().toList())
                .toList();
        StringBuilder output = new StringBuilder("0: Welcome.\n2: gpuplace: no job of yours runs on n3.\n");
        for (int line = 0; line < tasks.getFirst().size(); line++) {
            output.append(
                    "0: " + tasks.get(0).get(line) + "\n1: " + tasks.get(1).get(line) + "\n");
        }

        Evidence merged = SlurmStep.parse(output.toString());

        assertThat(verdict(merged)).isEqualTo("hung 1");
        assertThat(merged.notes()).containsExactly("gpuplace: no job of yours runs on n3.");
        assertThatThrownBy(() -> SavedEvidence.merge(List.of(merged, merged))).hasMessageContaining("seen twice");
    }
}
