package io.gpuplace.systemtest;

import static io.gpuplace.systemtest.support.Tree.DEMO_MACHINE;
import static io.gpuplace.systemtest.support.Tree.GPUPLACE;
import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.systemtest.support.Eventually;
import io.gpuplace.systemtest.support.MpiSetup;
import io.gpuplace.systemtest.support.Programs;
import io.gpuplace.systemtest.support.Run;
import io.gpuplace.systemtest.support.StandIn;
import io.gpuplace.systemtest.support.Tree;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

/** {@code gpuplace why} on real processes, with real MPI, eu-stack and py-spy. */
class WhyTest {
    private static final Path PROGRAMS = Tree.scratch("stall");
    static final String OPEN_MPI = Tree.compile("mpicc.openmpi", "stall.c", PROGRAMS.resolve("openmpi"))
            .toString();

    @TempDir
    Path folder;

    /** Only its name matters: a GPU that spins is taken to wait if its rank has loaded NCCL. */
    private Path emptyNccl() {
        Path library = folder.resolve("libnccl.so.2");
        new Run("gcc", "-shared", "-x", "c", "-o", library.toString(), "/dev/null").succeed();
        return library;
    }

    /** By rank. */
    static Map<Integer, String> pids(Run.Running job, int ranks) {
        return job.awaitLines(ranks).stream()
                .map(line -> line.split(" ", -1))
                .collect(Collectors.toMap(cells -> Integer.valueOf(cells[0]), cells -> cells[1]));
    }

    private Run why(String... arguments) {
        return new Run(Stream.concat(Stream.of(GPUPLACE, "why", "--for=1s"), Stream.of(arguments))
                        .toList())
                .with("PATH", "/usr/bin:/bin")
                .with("GPUPLACE_STATE_DIR", folder.resolve("state"));
    }

    /** On a loaded machine a short watch can end before the GPUs were read. It then says unknown. */
    static JsonNode decided(Run why) {
        JsonNode[] answer = new JsonNode[1];
        Eventually.holds(() -> "a verdict, but got " + answer[0], () -> {
            Run.Result result = why.finish();
            assertThat(result.err()).isEmpty();
            answer[0] = result.json();
            String verdict = answer[0].path("verdict").asString();
            assertThat(result.status()).isEqualTo(verdict.equals("hung") ? 1 : 0);
            return !verdict.equals("unknown");
        });
        return answer[0];
    }

    static void assertNames(JsonNode answer, String verdict, int rank, String pid, String reason) {
        assertThat(answer.path("verdict").asString()).as("%s", answer).isEqualTo(verdict);
        assertThat(answer.path("suspects").valueStream())
                .map(suspect -> suspect.path("rank") + " " + suspect.path("pid") + " "
                        + suspect.path("reason").asString())
                .singleElement()
                .asString()
                .matches(rank + " " + pid + " " + reason);
    }

    @Test
    void itNamesASleepingRankOfPlainMpirunAndThenAStoppedOne() {
        try (Run.Running job = MpiSetup.OPEN_MPI
                .launch(3, "sh", "-c", OPEN_MPI + " sleep 2; true")
                .start()) {
            Map<Integer, String> pids = pids(job, 3);
            assertNames(decided(why("--json", "--pid", pids.get(0))), "hung", 2, pids.get(2), "is asleep");

            JsonNode blind =
                    decided(why("--json", "--stacks", "--pid", pids.get(0)).with("PATH", folder));
            assertThat(blind.path("notes").toString()).contains("eu-stack is not on PATH");
            assertThat(blind.toString()).doesNotContain("--stacks");

            new Run("bash", "-c", "kill -STOP " + pids.get(1)).succeed();
            assertThat(why("--pid", pids.get(0), "--node-name=n1", "--stacks")
                            .exitWith(1)
                            .out())
                    .contains("Rank 1 (n1, pid " + pids.get(1) + ") is stopped by a signal or a debugger.")
                    .doesNotContain("Rank 2 (");
            assertThat(new Run("cat", "/proc/" + pids.get(1) + "/status")
                            .succeed()
                            .out())
                    .contains("T (stopped)");
        }
    }

    @Test
    void onlyStacksNameASpinningRank() {
        assertOnlyStacksNameTheSpinner(MpiSetup.OPEN_MPI, OPEN_MPI);
    }

    @Test
    @Tag("extra")
    void onlyStacksNameASpinningRankOfMpich() {
        assertOnlyStacksNameTheSpinner(
                MpiSetup.MPICH,
                Programs.withMpich("stall.c", PROGRAMS.resolve("mpich")).toString());
    }

    private void assertOnlyStacksNameTheSpinner(MpiSetup mpi, String program) {
        try (Run.Running job = mpi.launch(3, GPUPLACE, "run", "--job-id=spins", "--", program, "spin", "1")
                .with("GPUPLACE_SIMULATE", DEMO_MACHINE)
                .with("GPUPLACE_STATE_DIR", folder.resolve("state"))
                .start()) {
            Map<Integer, String> pids = pids(job, 3);
            assertThat(why("spins", "--simulate", DEMO_MACHINE).succeed().out())
                    .startsWith("Unknown.")
                    .contains("Add --stacks");

            String saved = folder.resolve("evidence").toString();
            JsonNode answer = decided(why("spins", "--json", "--save", saved, "--stacks", "--simulate", DEMO_MACHINE));
            assertNames(answer, "hung", 1, pids.get(1), "is busy on its CPU in load_batch");
            assertThat(answer.at("/suspects/0/gpu").asString()).startsWith("GPU-");
            assertThat(answer.path("evidence").toString())
                    .contains("Ranks 0 and 2 were always seen in MPI_Allreduce, called from main.");
            assertThat(new Run(GPUPLACE, "why", "--json", "--load", saved)
                            .exitWith(1)
                            .json())
                    .isEqualTo(answer);

            assertThat(why("other", "--simulate", DEMO_MACHINE).exitWith(2).err())
                    .contains("no job of yours named 'other'")
                    // The list has other tests' jobs too, and is cut short if they are many.
                    .containsAnyOf("spins (", " more. ");
        }
    }

    @Test
    void aRankThatWritesIsWaitedForAndNotHung() {
        try (Run.Running job =
                MpiSetup.OPEN_MPI.launch(2, OPEN_MPI, "write", "0").start()) {
            Map<Integer, String> pids = pids(job, 2);
            assertNames(
                    decided(why("--json", "--stacks", "--pid", pids.get(1))),
                    "slow",
                    0,
                    pids.get(0),
                    "reads or writes \\d+ MB/s in load_batch");
        }
    }

    @Test
    @Tag("extra")
    void pythonsStacksGiveTheFunctionAndLine() throws IOException {
        Path program = Files.writeString(folder.resolve("train.py"), """
                import os, threading, time
                def load_batch():
                    threading.Event().wait()
                threading.Thread(target=lambda: time.sleep(300), daemon=True).start()
                print(os.environ["PMI_RANK"], os.getpid(), flush=True)
                if os.environ["PMI_RANK"] == "0":
                    load_batch()
                time.sleep(300)
                """);
        try (Run.Running job =
                MpiSetup.MPICH.launch(3, "/usr/bin/python3", program.toString()).start()) {
            Map<Integer, String> pids = pids(job, 3);
            assertNames(
                    decided(why("--json", "--stacks", "--pid", pids.get(1))
                            .with("PATH", Tree.cached("py-spy/bin") + ":/usr/bin:/bin")),
                    "hung",
                    0,
                    pids.get(0),
                    "is asleep in load_batch \\(train.py:3\\)");
        }
    }

    @Test
    void aRankThatHasEndedIsNamedWhileTheOthersGpusSpin() throws IOException {
        StandIn node = new StandIn(folder, "busy=100 traffic=0", "busy=100 traffic=0", "busy=0 traffic=0");
        String rank = "exec 9>>$STANDIN_DIR/nvidiactl; echo $PMIX_RANK $$; [ $PMIX_RANK = 2 ] || exec sleep 300";
        try (Run.Running job = MpiSetup.OPEN_MPI
                .launch(3, "sh", "-c", rank)
                .with(node.environment())
                .with("LD_PRELOAD", emptyNccl())
                .start()) {
            Map<Integer, String> pids = pids(job, 3);
            for (int gpu : List.of(0, 1)) {
                node.hold(gpu, Long.parseLong(pids.get(gpu)), 1 << 20);
            }
            JsonNode answer = decided(why("--json", "--pid", pids.get(0)).with(node.environment()));
            assertNames(answer, "hung", 2, "", "has ended");
            assertThat(answer.path("summary").asString()).endsWith("2 ranks wait for rank 2.");
        }
    }

    /** As torch.multiprocessing.spawn starts them; as Lightning does; and the latter as one rank of gpuplace run. */
    @ParameterizedTest
    @CsvSource({"false, false", "true, false", "true, true"})
    void ranksThatAProgramStartsItselfAreOneJob(boolean parentIsARank, boolean placed) throws IOException {
        StandIn node = new StandIn(folder, "busy=100 traffic=0", "busy=100 traffic=0", "busy=0 traffic=0");
        String program = """
                import os, subprocess, sys, time
                rank, first = int(sys.argv[1]), int(sys.argv[2])
                if rank == first:
                    for child in range(first + 1, 3):
                        known = dict(LOCAL_RANK=str(child), WORLD_SIZE="3", NODE_RANK="0", MASTER_ADDR="127.0.0.1") if first == 0 else {}
                        subprocess.Popen([sys.executable, sys.argv[0], str(child), sys.argv[2]], env=os.environ | known)
                if rank >= 0:
                    device = open(os.environ["STANDIN_DIR"] + "/nvidiactl", "a")
                    os.write(1, f"{rank} {os.getpid()}\\n".encode())
                time.sleep(300)
                """;
        String first = parentIsARank ? "0" : "-1";
        List<String> command =
                new ArrayList<>(placed ? List.of(GPUPLACE, "run", "--gpus-per-rank=3", "--") : List.of());
        command.addAll(List.of(
                "env",
                "LD_PRELOAD=" + emptyNccl(),
                "/usr/bin/python3",
                Files.writeString(folder.resolve("spawn.py"), program).toString(),
                first,
                first));
        try (Run.Running job = new Run(command).with(node.environment()).start()) {
            Map<Integer, String> pids = pids(job, 3);
            for (int gpu : pids.keySet()) {
                node.hold(gpu, Long.parseLong(pids.get(gpu)), 1 << 20);
            }

            JsonNode answer = decided(why("--json", "--pid", pids.get(0)).with(node.environment()));

            assertNames(answer, "hung", 2, pids.get(2), "is asleep");
            assertThat(answer.path("summary").asString()).endsWith("2 ranks wait for rank 2.");
            assertThat(answer.path("notes").toString()).contains("in the order in which they started");
        }
    }

    @Test
    void runDiagnoseSetsWhatTheUserHasNot() {
        Run run = new Run(GPUPLACE, "run", "--diagnose", "--job-id=j", "--simulate", DEMO_MACHINE, "--", "env")
                .with("GPUPLACE_STATE_DIR", folder.resolve("state"))
                .with("HOME", folder)
                .with("TORCH_NCCL_TRACE_BUFFER_SIZE", 50);
        Map<String, String> set = run.succeed()
                .out()
                .lines()
                .map(line -> line.split("=", 2))
                .collect(Collectors.toMap(cells -> cells[0], cells -> cells[1]));
        assertThat(set).containsEntry("TORCH_FR_BUFFER_SIZE", "50");
        assertThat(set.get("NCCL_RAS_ADDR")).matches("127.0.0.1:2[89]\\d{3}");
        assertThat(Path.of(set.get("TORCH_NCCL_DEBUG_INFO_PIPE_FILE")).getParent())
                .isDirectory();
        assertThat(Path.of(set.get("TORCH_FR_DUMP_TEMP_FILE")).getParent())
                .isDirectory()
                .hasParent(folder.resolve(".cache/gpuplace/dumps"));
    }
}
