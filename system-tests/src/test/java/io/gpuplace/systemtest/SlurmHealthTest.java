package io.gpuplace.systemtest;

import static io.gpuplace.systemtest.support.StandIn.uuid;
import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.systemtest.support.Eventually;
import io.gpuplace.systemtest.support.Run;
import io.gpuplace.systemtest.support.SlurmCluster;
import io.gpuplace.systemtest.support.StandIn;
import io.gpuplace.systemtest.support.Tree;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A real Slurm whose nodes have the stand-in's GPUs. Each of the four ways to a drain is tried with the others off. */
@Tag("root")
class SlurmHealthTest {
    private static final String[] SOUND = {"", "", "", ""};
    private static final List<String> HOOKS = List.of("prolog", "task-prolog", "epilog", "health-check");

    @TempDir
    static Path folder;

    private static SlurmCluster cluster;
    private static StandIn n1;

    @BeforeAll
    static void start() throws IOException {
        n1 = new StandIn(folder.resolve("gpus-n1"), SOUND);
        new StandIn(folder.resolve("gpus-n2"), SOUND);
        // Slurm gives its hooks an environment of its own, and the stand-in needs two variables.
        for (String hook : HOOKS) {
            String script = """
                    #!/bin/sh
                    exec 9<"$0"
                    flock --shared 9
                    [ -e %1$s/%2$s.on ] || exit 0
                    export SLURM_CONF=%1$s/slurm.conf LD_LIBRARY_PATH=%3$s STANDIN_DIR=%1$s/gpus-$SLURMD_NODENAME
                    %4$s/share/slurm/%2$s 9<&-
                    status=$?
                    echo $SLURMD_NODENAME >>%1$s/%2$s.ran
                    exit $status
                    """.formatted(folder, hook, n1.environment().get("LD_LIBRARY_PATH"), Tree.HOME);
            Files.setAttribute(Files.writeString(folder.resolve(hook), script), "unix:mode", 0755);
        }
        cluster = new SlurmCluster(folder, """
                Prolog=%1$s/prolog
                TaskProlog=%1$s/task-prolog
                Epilog=%1$s/epilog
                HealthCheckProgram=%1$s/health-check
                HealthCheckInterval=2
                SchedulerParameters=batch_sched_delay=0,sched_interval=1,nohold_on_prolog_fail
                AuthInfo=socket=%1$s/munge/socket,cred_expire=5
                """.formatted(folder), "GPUPLACE_SIMULATE=\nGPUPLACE_HOOK_DRAIN=1");
    }

    @AfterAll
    static void stop() {
        cluster.close();
    }

    @AfterEach
    void repair() throws IOException {
        for (String hook : HOOKS) {
            disable(hook);
        }
        n1.describe(SOUND);
        Files.deleteIfExists(folder.resolve("state-n1/gpuplace-0/health"));
        cluster.onHead("scontrol update NodeName=n1 State=RESUME").finish();
        awaitN1("idle none");
    }

    private static void enable(String hook) throws IOException {
        Files.writeString(folder.resolve(hook + ".on"), "");
    }

    /** Also waits for the runs that have begun, which hold a lock on their script and would act on what comes next. */
    private static void disable(String hook) throws IOException {
        Files.deleteIfExists(folder.resolve(hook + ".on"));
        new Run("flock", folder.resolve(hook).toString(), "true").succeed();
    }

    private static String n1() {
        return cluster.onHead("sinfo -hN -n n1 -o '%T %E'").succeed().out().strip();
    }

    private static void awaitN1(String start) {
        Eventually.holds(() -> start + ", not " + n1(), () -> n1().startsWith(start));
    }

    /** Turns the health check on until it has run on n1. */
    private static void awaitHealthCheck() throws IOException {
        Path runs = Files.writeString(folder.resolve("health-check.ran"), "");
        enable("health-check");
        Run ran = new Run("grep", "n1", runs.toString());
        Eventually.holds(() -> "Slurm's health check", () -> !ran.finish().out().isEmpty());
        disable("health-check");
    }

    @Test
    void theAgentDrainsItsNodeAtAnXidSoThatNoJobMeetsItAndResumesItAfterTheReset() throws IOException {
        Run agent = cluster.onHead("exec gpuplace agent --json --interval 300ms --on-health-change " + Tree.HOME
                        + "/share/slurm/health-check")
                .with(n1.environment())
                .with(Map.of(
                        "GPUPLACE_STATE_DIR",
                        folder + "/state-n1",
                        "GPUPLACE_NODE_NAME",
                        "n1",
                        "SLURMD_NODENAME",
                        "n1"));
        try (Run.Running running = agent.start()) {
            running.awaitLines(1);
            n1.xid(2, 79);
            awaitN1("drained gpuplace: xid-hardware: GPU 2 (" + uuid(2) + ") reported Xid 79 (fallen off the bus)");

            assertThat(cluster.job("for job in 1 2 3; do srun --quiet --gres=gpu:4 hostname & done; wait")
                            .succeed()
                            .sortedLines())
                    .containsExactly("n2", "n2", "n2");

            n1.describe("", "", "energy=5", "");
            awaitN1("idle none");
            assertThat(cluster.job("srun -w n1 --gres=gpu:4 hostname").succeed().out())
                    .isEqualTo("n1\n");
        }
    }

    @Test
    void thePeriodicCheckResumesOnlyANodeThatItDrainedItself() throws IOException {
        n1.describe("", "fabric=2", "", "");
        enable("health-check");
        awaitN1("drained gpuplace: fabric-unregistered: GPU 1");
        n1.describe(SOUND);
        awaitN1("idle none");
        disable("health-check");

        cluster.onHead("scontrol update NodeName=n1 State=DRAIN Reason='new fans'")
                .succeed();
        n1.describe("recovery=1", "", "", "");
        awaitHealthCheck();
        n1.describe(SOUND);
        awaitHealthCheck();

        assertThat(n1()).isEqualTo("drained new fans");
    }

    @Test
    void theEpilogDrainsBeforeTheNextJobInTheQueueStarts() throws IOException {
        enable("epilog");

        assertThat(cluster.job("""
                        sbatch --quiet -w n1 --gres=gpu:4 -o /dev/null --wrap 'sed -i "1s/^/recovery=1 /" gpus-n1/gpus'
                        sbatch --parsable -w n1 --gres=gpu:4 -o second --wrap hostname
                        """).succeed().out()).isNotBlank();
        awaitN1("drained gpuplace: reset-required: GPU 0");

        assertThat(cluster.onHead("squeue -ho %T; scancel --me").succeed().out())
                .isEqualTo("PENDING\n");
    }

    @Test
    void thePrologSendsABatchJobThatWasGivenASickGpuToAnotherNode() throws IOException {
        enable("prolog");
        n1.describe("recovery=1", "", "", "");

        assertThat(cluster.batch("--gres=gpu:4", "echo $SLURM_RESTART_COUNT $(hostname)")
                        .succeed()
                        .out())
                .isEqualTo("1 n2\n");
        assertThat(n1()).startsWith("drained gpuplace: reset-required: GPU 0");
    }

    @Test
    void aCordonIsToldToTheJobsOwnerOrElseDrains() throws IOException {
        enable("task-prolog");
        Files.writeString(
                Files.createDirectories(folder.resolve("state-n1/gpuplace-0")).resolve("health"),
                "health version=1 boot=any\ncordoned gpu=" + uuid(0) + " reason=is%20cordoned%20('fan')\n");

        assertThat(cluster.job("srun -w n1 --gres=gpu:4 true").succeed().out())
                .isEqualTo("gpuplace: rank 0 on n1 may use a GPU that is out of service: GPU 0 (" + uuid(0)
                        + ") is cordoned ('fan').\n");

        enable("health-check");
        awaitN1("drained gpuplace: gpu-cordoned: GPU 0");
    }
}
