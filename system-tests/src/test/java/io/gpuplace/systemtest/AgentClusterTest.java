package io.gpuplace.systemtest;

import static io.gpuplace.systemtest.support.Placements.column;
import static io.gpuplace.systemtest.support.Placements.findingCodes;
import static io.gpuplace.systemtest.support.StandIn.uuid;
import static io.gpuplace.systemtest.support.Tree.DEMO_MACHINE;
import static io.gpuplace.systemtest.support.Tree.GPUPLACE;
import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.systemtest.support.Eventually;
import io.gpuplace.systemtest.support.MpiSetup;
import io.gpuplace.systemtest.support.Run;
import io.gpuplace.systemtest.support.StandIn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/** The resident agent between real launchers and the real coordinator. */
class AgentClusterTest {
    /** Holds its rank's number of GiB and one more, on the first stand-in GPU, until a file appears. */
    private static final String RANK = """
            exec 9>>"$STANDIN_DIR/nvidiactl"
            echo $(((OMPI_COMM_WORLD_RANK + 1) << 30)) >"$STANDIN_DIR/draft.$$"
            mv "$STANDIN_DIR/draft.$$" "$STANDIN_DIR/held/0.$$"
            until [ -e "$STANDIN_DIR/$GPUPLACE_JOB_ID.end" ]; do sleep 0.1; done
            """;

    @TempDir
    Path folder;

    private Run.Running coordinator;
    private String url = ":0";

    /** On a free port at first, and on the same one after that. */
    @BeforeEach
    void startCoordinator() {
        String port = url.substring(url.lastIndexOf(':') + 1);
        coordinator = new Run(
                        GPUPLACE,
                        "coordinator",
                        "--port",
                        port,
                        "--data",
                        folder.resolve("data").toString())
                .start();
        String line = coordinator.awaitLines(1).getFirst();
        url = line.substring(line.indexOf("http://"));
    }

    @AfterEach
    void stopCoordinator() {
        coordinator.close();
    }

    private JsonNode get(String path) {
        return new Run("curl", "-sS", "--noproxy", "*", url + "/api/v1/" + path)
                .succeed()
                .json();
    }

    private JsonNode await(String path, String pointer, String value) {
        Eventually.holds(
                () -> value + " at " + pointer + " in " + get(path),
                () -> get(path).at(pointer).asString("").equals(value));
        return get(path);
    }

    private Run agent() {
        return new Run(GPUPLACE, "agent", "--interval", "500ms", "--node-name", "n1", "--coordinator", url);
    }

    @Test
    void aJobIsFollowedACordonReachesThePlannerAndAnOutageLosesNothing() throws IOException {
        StandIn node = new StandIn(folder, "", "");
        Run plan = new Run(GPUPLACE, "plan", "--json", "--ranks", "1").with(node.environment());
        try (Run.Running agent = agent().with(node.environment()).start();
                Run.Running job = MpiSetup.OPEN_MPI
                        .launch(2, "bash", "-c", RANK)
                        .with(node.environment())
                        .with("GPUPLACE_JOB_ID", "plain")
                        .start()) {
            await("jobs/plain", "/ranks/0/memory/usedBytes", Long.toString(1L << 30));
            JsonNode running = await("jobs/plain", "/ranks/1/memory/usedBytes", Long.toString(2L << 30));
            assertThat(running.path("state").asString()).isEqualTo("running");
            assertThat(column(running, "/seen/gpus/0/uuid")).containsExactly(uuid(0), uuid(0));
            assertThat(findingCodes(running)).contains("gpu-shared");

            Files.createFile(folder.resolve("plain.end"));
            job.finish();
            assertThat(column(await("jobs/plain", "/state", "finished"), "/memory/peakBytes"))
                    .containsExactly(Long.toString(1L << 30), Long.toString(2L << 30));

            assertThat(plan.succeed().out()).contains(uuid(0));
            new Run(GPUPLACE, "cordon", uuid(0), "--coordinator", url).succeed();
            Eventually.holds(() -> "the cordon", () -> plan.succeed().out().contains(uuid(1)));

            // The first report may have timed out too, on a coordinator that had just started.
            int beforeOutage = agent.err().length();
            stopCoordinator();
            Eventually.holds(
                    () -> "the loss in " + agent.err(),
                    () -> agent.err().substring(beforeOutage).contains("not delivered"));
            new Run(GPUPLACE, "run", "--job-id", "short", "--", "true")
                    .with(node.environment())
                    .succeed();
            startCoordinator();
            assertThat(column(await("jobs/short", "/state", "finished"), "/gpus/0/uuid"))
                    .containsExactly(uuid(1));
            await("nodes/n1", "/status", "healthy");

            new Run(GPUPLACE, "uncordon", uuid(0), "--coordinator", url).succeed();
            Eventually.holds(() -> "the uncordon", () -> plan.succeed().out().contains(uuid(0)));
            assertThat(agent.err().substring(beforeOutage)).containsOnlyOnce("answers again");
            assertThat(agent.err()).doesNotContain("refuses");
        }
    }

    @Test
    void aSimulatedNodeIsLabelledAndItsMapAndTheAgentsViewAreOneJob() {
        Map<String, String> simulated = Map.of(
                "GPUPLACE_SIMULATE",
                DEMO_MACHINE,
                "GPUPLACE_NODE_NAME",
                "n1",
                "GPUPLACE_STATE_DIR",
                folder.resolve("state").toString());
        try (Run.Running agent = agent().with(simulated).start();
                Run.Running map = MpiSetup.OPEN_MPI
                        .launch(2, GPUPLACE, "map", "--watch", "--job-id", "mapped", "--coordinator", url)
                        .with(simulated)
                        .start()) {
            map.awaitLines(1);
            Eventually.holds(
                    () -> "both ranks in " + get("jobs/mapped") + agent.err(),
                    () -> column(get("jobs/mapped"), "/seen/gpus/0/index").equals(List.of("0", "1")));

            JsonNode job = get("jobs/mapped");
            assertThat(job.path("attempt").asInt()).isEqualTo(1);
            assertThat(job.path("simulated").asBoolean()).isTrue();
            assertThat(column(job, "/planned")).containsOnly("true");
            assertThat(findingCodes(job)).doesNotContain("rank-misplaced", "cores-far");
            assertThat(get("nodes/n1").path("simulated").asBoolean()).isTrue();
        }
    }
}
