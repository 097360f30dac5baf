package io.gpuplace.systemtest;

import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.systemtest.support.Eventually;
import io.gpuplace.systemtest.support.Run;
import io.gpuplace.systemtest.support.StandIn;
import io.gpuplace.systemtest.support.Tree;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** scripts/demo, which is the first thing that anyone runs. */
class DemoTest {
    private static final String DEMO = Tree.REPOSITORY.resolve("scripts/demo").toString();

    /** A build that was started in the background hands down an ignored SIGINT, which no terminal's shell would. */
    private static final String ON_A_TERMINAL =
            "exec env --default-signal=INT script -qec 'exec \"$DEMO\"' /dev/null <>\"$KEYS\"";

    @TempDir
    Path temporary;

    private Run demo(String... command) {
        return new Run(command).with("GPUPLACE_TREE", Tree.HOME).with("TMPDIR", temporary);
    }

    @Test
    void withoutAGpuItSimulatesTwoNodesAndLeavesNothingBehind() {
        String out =
                demo(DEMO).with("CUDA_VISIBLE_DEVICES", "0,1,2,3").succeed().out();

        assertThat(out)
                .containsOnlyOnce("Job demo: 8 ranks on 2 nodes")
                .contains(
                        "SIMULATED",
                        "\"rank\":5,\"node\":\"node-b\",\"localRank\":1",
                        "\"seen\":",
                        "\"status\":\"healthy\",\"nodes\":{\"total\":2,\"healthy\":2,")
                .containsPattern("7 +node-b +3 +3 .* 4 MiB +16384 MiB +1 ")
                .containsPattern("The page: http://127\\.0\\.0\\.1:\\d+/\n");
        assertThat(survivors()).isEmpty();
        assertThat(temporary).isEmptyDirectory();
    }

    @Test
    void onATerminalItServesThePageForADriversGpusUntilCtrlC(@TempDir Path folder) throws IOException {
        Path keys = folder.resolve("keys");
        new Run("mkfifo", keys.toString()).succeed();
        try (Run.Running demo = demo("bash", "-c", ON_A_TERMINAL)
                .with("DEMO", DEMO)
                .with("KEYS", keys)
                .with("SHELL", "/bin/bash")
                .with(new StandIn(folder, "", "").environment())
                .start()) {
            Eventually.holds(
                    () -> "the page's address in " + demo.out(),
                    () -> demo.out().contains("until Ctrl-C"));
            String url = demo.out().replaceFirst("(?s).*The page: (\\S+).*", "$1");

            assertThat(demo.out())
                    .contains("Job demo: 2 ranks", StandIn.uuid(1))
                    .doesNotContain("SIMULATED");
            assertThat(fetch(url)).contains("<title>gpuplace</title>");
            assertThat(fetch(url + "api/page/job?id=demo")).contains("\"state\":\"running\"");
            assertThat(fetch(url + "api/page/cluster?status=healthy&limit=256")).contains(StandIn.uuid(0));
            assertThat(demo.out())
                    .contains(url + "#/job/4710", url + "#/job/4711", url + "#/job/4712", url + "#/job/4715");
            assertThat(fetch(url + "api/v1/reports/4710?limit=0")).contains("\"simulated\":true", "rank 1417");
            assertThat(fetch(url + "api/v1/reports/4711?limit=0")).contains("\"outcome\":\"failed\"", "\"code\":48");
            assertThat(fetch(url + "api/v1/reports/4712?limit=0")).contains("7 of its 8 GPUs");
            assertThat(fetch(url + "api/page/job?id=4715")).contains("\"stalled\":");
            assertThat(survivors()).hasSizeGreaterThan(4);

            Files.write(keys, new byte[] {3});
            assertThat(demo.finish().status()).isZero();
            assertThat(survivors()).isEmpty();
            assertThat(temporary).isEmptyDirectory();
        }
    }

    private static String fetch(String url) {
        return new Run("curl", "-fsS", "--noproxy", "*", url).succeed().out();
    }

    /** The processes that inherited this test's temporary folder, whoever their parent is by now. */
    private List<String> survivors() {
        return new Run("bash", "-c", "grep -lszF \"TMPDIR=$0\" /proc/[0-9]*/environ", temporary.toString())
                .finish()
                .sortedLines();
    }
}
