package io.gpuplace.systemtest;

import static io.gpuplace.systemtest.WhyTest.assertNames;
import static io.gpuplace.systemtest.WhyTest.decided;
import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.systemtest.support.Eventually;
import io.gpuplace.systemtest.support.Run;
import io.gpuplace.systemtest.support.SlurmCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

/** Real MPI jobs hang on a real Slurm of two nodes, each with an agent, and are asked about from the head node. */
@Tag("root")
class WhySlurmTest {
    @TempDir
    static Path folder;

    private static SlurmCluster cluster;
    private static final List<Run.Running> services = new ArrayList<>();

    @BeforeAll
    static void start() throws IOException {
        cluster = new SlurmCluster(folder, "", "GPUPLACE_COORDINATOR=http://head:8750");
        Files.copy(Path.of(WhyTest.OPEN_MPI), folder.resolve("stall"));
        services.add(cluster.onHead("gpuplace coordinator --bind 10.77.0.1 --insecure --data data")
                .start());
        for (String node : List.of("n1", "n2")) {
            services.add(cluster.onHead("exec nsenter --target $(cat " + node + ".pid) --net --uts --mount"
                            + " gpuplace agent --json --interval=500ms --stall-after=2s")
                    .start());
        }
        services.forEach(service -> service.awaitLines(1));
    }

    @AfterAll
    static void stop() {
        services.forEach(Run.Running::close);
        cluster.close();
    }

    private static String runningJob() {
        return cluster.onHead("squeue --noheader --format=%A").succeed().out().strip();
    }

    private static JsonNode get(String path) {
        return cluster.onHead("curl -sS --noproxy '*' http://head:8750" + path)
                .succeed()
                .json();
    }

    private static List<JsonNode> stalls(String step) {
        return get("/api/v1/jobs/" + step)
                .path("findings")
                .valueStream()
                .filter(finding -> finding.path("code").asString().equals("job-stalled"))
                .toList();
    }

    @Test
    void theAgentsNameASleepingRankUnaskedAndWhenAskedAndThenAStoppedOne() {
        try (Run.Running job = cluster.job("srun --mpi=pmix -N2 --ntasks-per-node=2 --gres=gpu:2 ./stall sleep 2")
                .start()) {
            Map<Integer, String> pids = WhyTest.pids(job, 4);
            String id = runningJob();
            String step = id + ".0";

            Eventually.holds(() -> "job-stalled", () -> !stalls(step).isEmpty());
            assertThat(stalls(step).getFirst().path("message").asString())
                    .contains("Job " + step + ": Hung for", "Rank 2 (n2, GPU 0, pid " + pids.get(2) + ") is asleep.");
            Run metrics = cluster.onHead("curl -sS --noproxy '*' http://head:8750/metrics");
            Eventually.holds(
                    () -> "the stall in the metrics",
                    () -> metrics.succeed().out().contains("gpuplace_jobs_stalled{state=\"hung\"} 1"));

            for (String command : List.of("health", "report " + id)) {
                assertThat(cluster.onHead("gpuplace " + command).finish().out()).contains("job-stalled", "is asleep");
            }

            Run why = cluster.onHead("gpuplace why " + id + " --json --via coordinator --for 1s");
            JsonNode answer = decided(why);
            assertNames(answer, "hung", 2, pids.get(2), "is asleep");
            assertThat(answer.at("/suspects/0/node").asString()).isEqualTo("n2");

            cluster.onHead("kill -USR2 " + pids.get(2)).succeed();
            Eventually.holds(
                    () -> "it to clear", () -> stalls(step).stream().allMatch(stall -> stall.has("clearedAt")));
            assertThat(why.succeed().json().path("suspects")).isEmpty();

            cluster.onHead("kill -STOP " + pids.get(1)).succeed();
            assertNames(decided(why), "hung", 1, pids.get(1), "is stopped by a signal or a debugger");
            Eventually.holds(
                    () -> "a second stall",
                    () -> stalls(step).getLast().path("rank").asInt() == 1);
            assertThat(stalls(step).getFirst().path("rank").asInt()).isEqualTo(2);

            cluster.onHead("scancel --signal=KILL " + id).succeed();
            job.finish();
        }
    }

    @Test
    void aStepWithTheCallersRightsNamesASpinningRankThatIsAloneOnItsNode() {
        try (Run.Running job = cluster.job(
                        "salloc --quiet -N2 --ntasks=3 --gres=gpu:2 mpirun.openmpi --bind-to none ./stall spin 2")
                .start()) {
            Map<Integer, String> pids = WhyTest.pids(job, 3);
            String id = runningJob();

            JsonNode answer = decided(cluster.onHead("gpuplace why " + id + " --json --via srun --stacks --for 1s"));
            assertNames(answer, "hung", 2, pids.get(2), "is busy on its CPU in load_batch");
            assertThat(answer.at("/suspects/0/node").asString()).isEqualTo("n2");
            assertThat(answer.path("summary").asString()).endsWith("2 ranks wait for rank 2.");

            assertThat(cluster.onHead("gpuplace why 999 --via srun").exitWith(2).err())
                    .contains("999 is not one running Slurm job.");
            cluster.onHead("scancel " + id).succeed();
        }
    }

    @ParameterizedTest
    @CsvSource({"--ntasks-per-node=3 --gpus-per-task=1, 6, false", "--gpus=6, 4, true"})
    void theStepGetsAsManyOfTheJobsGpusAsEachNodeHas(String request, int granted, boolean uneven) throws IOException {
        // Slurm's own srun, with a command in the place of ours that tells what the step was given.
        Path srun = Files.createDirectories(folder.resolve("bin")).resolve("srun");
        Files.writeString(srun, """
                #!/bin/bash
                options=()
                while [[ $1 == -* ]]; do options+=("$1") && shift; done
                exec /usr/bin/srun "${options[@]}" sh -c 'echo $SLURM_STEP_GPUS >granted-$SLURMD_NODENAME; exec "$@"' - "$@"
                """);
        Files.setAttribute(srun, "unix:mode", 0755);
        try (Run.Running job = cluster.job("salloc --quiet -N2 " + request
                        + " srun -n2 --ntasks-per-node=1 --gpus-per-node=2 --mpi=pmix ./stall sleep 1")
                .start()) {
            WhyTest.pids(job, 2);
            String id = runningJob();

            String answer = cluster.onHead("PATH=$PWD/bin:$PATH gpuplace why " + id + " --via srun --for 1s")
                    .finish()
                    .out();

            assertThat(answer.contains("the job has more on some nodes"))
                    .as(answer)
                    .isEqualTo(uneven);
            assertThat(cluster.onHead("cat granted-n? && rm granted-n?")
                            .succeed()
                            .out()
                            .strip()
                            .split("[,\\n]"))
                    .hasSize(granted);
            cluster.onHead("scancel " + id).succeed();
        }
    }
}
