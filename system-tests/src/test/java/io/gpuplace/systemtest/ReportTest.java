package io.gpuplace.systemtest;

import static io.gpuplace.systemtest.support.Tree.GPUPLACE;
import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.systemtest.support.Coordinator;
import io.gpuplace.systemtest.support.Eventually;
import io.gpuplace.systemtest.support.MpiSetup;
import io.gpuplace.systemtest.support.Run;
import io.gpuplace.systemtest.support.StandIn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** From the driver's figures, through the agent and the coordinator, to {@code report} and {@code usage}. */
class ReportTest {
    /** Rank 0 has a GPU with GPM, and ranks 1 and 2 share one without. */
    private static final String RANK = """
            exec 9>>"$STANDIN_DIR/nvidiactl"
            echo $((OMPI_COMM_WORLD_RANK * 20)) >"$STANDIN_DIR/busy/$$"
            echo $((4 << 30)) >"$STANDIN_DIR/draft.$$"
            held=$STANDIN_DIR/held/$((OMPI_COMM_WORLD_RANK > 0)).$$
            mv "$STANDIN_DIR/draft.$$" "$held"
            echo started
            until [ -e "$STANDIN_DIR/end" ] || [ ! -e "$held" ]; do sleep 0.1; done
            """;

    @Test
    void aJobIsReportedWhileItRunsAndAfterItsEnd(@TempDir Path folder) throws IOException {
        StandIn node = new StandIn(folder, "busy=90 sm=45 tensor=30 dram=12", "busy=60 throttle=4");
        Files.createDirectory(folder.resolve("busy"));
        try (Coordinator coordinator = new Coordinator(folder.resolve("data"));
                Run.Running job = MpiSetup.OPEN_MPI
                        .launch(3, "bash", "-c", RANK)
                        .with(node.environment())
                        .with("GPUPLACE_JOB_ID", "=train")
                        .start()) {
            job.awaitLines(3);
            try (Run.Running _ = new Run(GPUPLACE, "agent", "--interval=500ms", "--node-name=n1")
                    .with("GPUPLACE_COORDINATOR", coordinator.url())
                    .with(node.environment())
                    .start()) {
                Eventually.holds(
                        () -> "three seconds of figures in " + report(coordinator),
                        () -> report(coordinator)
                                        .at("/ranks/0/usage/measuredSeconds")
                                        .asDouble(0)
                                > 3);
                JsonNode running = report(coordinator);
                assertThat(figures(running, "meanUtilizationPercent")).containsExactly("90.0", "20.0", "40.0");
                assertThat(figures(running, "tensorActivityPercent")).containsExactly("30.0", "", "");
                assertThat(figures(running, "shared")).containsExactly("", "true", "true");
                assertThat(running.at("/ranks/0/usage/cpuSeconds").asDouble()).isPositive();
                assertThat(ask(coordinator, "report", "=train").succeed().out())
                        .contains("Job =train: running", "mean 75%, SMs 45%, tensor cores 30%, memory bandwidth 12%")
                        .contains("Throttled    50% of the time")
                        .containsPattern("n1:1 +█{12}░{8}  60% +·*▅+·* +8.0 of 16.0 GiB")
                        .containsPattern("\n2 +n1 +█{8}░{12}  40% +·*▄+·* +4.0 of 16.0 GiB +[-0-9.]+ +shared");

                node.describe("busy=90 sm=45 tensor=30 dram=12", "busy=90");
                Eventually.holds(
                        () -> "more work on the shared GPU",
                        () -> report(coordinator)
                                        .at("/gpus/1/usage/peakUtilizationPercent")
                                        .asDouble(0)
                                > 85);
                node.describe("busy=90 sm=45 tensor=30 dram=12", "busy=90 ends=1");
                Eventually.holds(
                        () -> "the end of rank 2",
                        () -> report(coordinator).at("/ranks/2").has("endedAt"));
                Files.createFile(folder.resolve("end"));
                Eventually.holds(() -> "the end", () -> report(coordinator).has("outcome"));
            }
            JsonNode ended =
                    ask(coordinator, "report", "=train", "--json").succeed().json();
            assertThat(ended.at("/ranks/2/usage/peakUtilizationPercent").asDouble())
                    .as("two thirds of the card's work in the sample in which the rank ended")
                    .isGreaterThan(55);
            assertThat(ended.path("usedGpuSeconds").asDouble()).isGreaterThan(4);
            assertThat(ask(coordinator, "usage", "--by=job", "--csv").succeed().out())
                    .matches("job,user,account,gpu_hours,used_gpu_hours,idle_gpu_hours,unopened_gpu_hours,"
                            + "unmeasured_gpu_hours\r\n'=train,\\w+,(,0\\.\\d{6}){5}\r\n");
            assertThat(ask(coordinator, "usage", "--by=node").succeed().out())
                    .containsPattern("NODE +JOBS +HELD +USED +IDLE +UNOPENED +UNKNOWN +UTILISATION\nn1 +1 ");
            assertThat(ask(coordinator, "report", "other").exitWith(2).err()).contains("there is no job other");
            assertThat(ask(coordinator, "usage", "--by=gpu").exitWith(2).err()).contains("must be user, account");
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    @Tag("root")
    void theEpilogsReportHasTheEndAndTheFiguresLongBeforeTheNextSample(int publish, @TempDir Path folder)
            throws IOException {
        StandIn node = new StandIn(folder, "busy=0");
        Path output = Files.createFile(folder.resolve("out"));
        Files.setAttribute(Files.writeString(folder.resolve("scontrol"), """
                #!/bin/sh
                printf 'JobId=9 JobName=x\\n BatchFlag=1 BatchHost=n1\\n StdOut=%s\\n'
                """.formatted(output)), "unix:mode", 0755);
        try (Coordinator coordinator = new Coordinator(folder.resolve("data"));
                Run.Running agent = new Run(GPUPLACE, "agent", "--json", "--interval=1m", "--node-name=n1")
                        .with("GPUPLACE_COORDINATOR", coordinator.url())
                        .with(node.environment())
                        .start()) {
            agent.awaitLines(1);
            new Run("bash", "-ec", """
                    export SLURM_JOB_ID=9 SLURM_JOB_UID=0 SLURM_JOB_GID=0 SLURM_JOB_USER=root SLURM_JOB_GPUS=0 \
                      SLURMD_NODENAME=n1 SLURM_JOB_NODELIST=n1 SLURM_CONF=/dev/null PATH=$FOLDER:$PATH
                    $GPUPLACE hook slurm-prolog
                    SLURM_JOB_EXIT_CODE=0 $GPUPLACE hook slurm-epilog
                    """)
                    .with(node.environment())
                    .with("GPUPLACE", GPUPLACE)
                    .with("FOLDER", folder)
                    .with("GPUPLACE_NODE_NAME", "n1")
                    .with("GPUPLACE_COORDINATOR", coordinator.url())
                    .with("GPUPLACE_PUBLISH", publish)
                    .with("GPUPLACE_HOOK_REPORT", 1)
                    .succeed();
        }

        assertThat(output).content().contains("Job 9: finished", "0% used", "Its GPU was never used");
    }

    private static JsonNode report(Coordinator coordinator) {
        return coordinator.get("/api/v1/reports/=train");
    }

    private static List<String> figures(JsonNode report, String name) {
        return report.path("ranks")
                .valueStream()
                .map(rank -> rank.at("/usage/" + name).asString(""))
                .toList();
    }

    private static Run ask(Coordinator coordinator, String... arguments) {
        return new Run(Stream.concat(Stream.of(GPUPLACE), Stream.of(arguments)).toList())
                .with("GPUPLACE_COORDINATOR", coordinator.url());
    }
}
