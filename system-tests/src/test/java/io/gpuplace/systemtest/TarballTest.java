package io.gpuplace.systemtest;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.security.auth.module.UnixSystem;
import io.gpuplace.systemtest.support.Packages;
import io.gpuplace.systemtest.support.Run;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Both tarballs, unpacked and run by a user without root: read-only, under a path with spaces, through symbolic links. */
@Tag("packages")
class TarballTest {
    private static final String FULL = "gpuplace";
    private static final String AGENT = "gpuplace-agent";

    private static Path work;
    private static Path trees;

    @BeforeAll
    static void unpack() throws IOException {
        work = Packages.folder("work");
        trees = Packages.folder("my programs");
        for (String name : List.of(FULL, AGENT)) {
            asUser("tar", "-C", trees.toString(), "-xf", tarball(name).toString())
                    .succeed();
            asUser("chmod", "-R", "a-w", trees.resolve(name).toString()).succeed();
            Path home = Files.createSymbolicLink(work.resolve(name + " home"), trees.resolve(name));
            Files.createSymbolicLink(work.resolve(name), work.relativize(home.resolve("bin/gpuplace")));
        }
        Files.setPosixFilePermissions(
                Files.writeString(work.resolve("java"), "#!/bin/sh\necho the wrong Java >&2; exit 1\n"),
                PosixFilePermissions.fromString("rwxr-xr-x"));
    }

    @Test
    @Tag("extra")
    void theAgentsIsAtMostFortyMegabytes() throws IOException {
        assertThat(Files.size(tarball(AGENT)))
                .as("its size, which takes a JDK that can link a runtime; conda-forge's can't")
                .isLessThanOrEqualTo(40_000_000);
    }

    /** Each of the three commands has a cache of its own. */
    @ParameterizedTest
    @ValueSource(strings = {FULL, AGENT})
    void itPlacesRanksFromItsAotCaches(String name) {
        assertThat(gpuplace(name, "plan", "--ranks=4", "--json")
                        .succeed()
                        .json()
                        .path("ranks"))
                .hasSize(4);
        assertThat(gpuplace(name, "run", "--", "printenv", "CUDA_VISIBLE_DEVICES")
                        .succeed()
                        .out())
                .matches("[0-3]\n");
        assertThat(gpuplace(name, "map").succeed().out()).contains("1 rank on 1 node");
    }

    @Test
    void aCacheThatDoesNotFitFailsThatCheck() {
        Path copy = work.resolve("copy");
        new Run("cp", "-r", trees.resolve(AGENT).toString(), copy.toString()).succeed();
        Run version = new Run(copy + "/bin/gpuplace", "--version");

        assertThat(version.succeed().out()).isEqualTo("gpuplace " + Packages.VERSION + "\n");
        version.with("GPUPLACE_JAVA_OPTIONS", "-XX:AOTMode=on").exitWith(1);
    }

    @Test
    void theAgentOnlyTreeReportsToTheFullOnesCoordinator() {
        try (Run.Running coordinator = gpuplace(FULL, "coordinator", "--port=0", "--data=" + work.resolve("data"))
                .start()) {
            String line = coordinator.awaitLines(1).getFirst();
            String address = "--coordinator=" + line.substring(line.indexOf("http://"));

            gpuplace(AGENT, "agent", "--once", "--node-name=n1", address)
                    .without("GPUPLACE_JAVA_OPTIONS")
                    .succeed();

            assertThat(gpuplace(AGENT, "node", "n1", "--json", address)
                            .succeed()
                            .json()
                            .path("gpus"))
                    .hasSize(4);
        }
    }

    @Test
    void theAgentOnlyTreeSaysThatItHasNoCoordinator() {
        assertThat(gpuplace(AGENT, "coordinator").exitWith(4).err())
                .contains("agent-only", "it has no coordinator", "full tarball");
    }

    private static Path tarball(String name) throws IOException {
        return Packages.find(name + "-" + Packages.VERSION + "-linux-*.tar.?z");
    }

    private static Run gpuplace(String name, String... arguments) {
        List<String> command = new ArrayList<>(List.of(work.resolve(name).toString()));
        command.addAll(List.of(arguments));
        return asUser(command.toArray(String[]::new))
                .with("PATH", work + ":/usr/bin:/bin")
                .with("JAVA_HOME", work)
                .with("GPUPLACE_SIMULATE", trees.resolve(name + "/share/machines/demo.xml"))
                .with("GPUPLACE_STATE_DIR", work.resolve("state"))
                // Java would otherwise pass over a cache that doesn't fit, in silence.
                .with("GPUPLACE_JAVA_OPTIONS", "-XX:AOTMode=on");
    }

    private static Run asUser(String... arguments) {
        List<String> command = new ArrayList<>(List.of("env", "--chdir=/"));
        if (new UnixSystem().getUid() == 0) {
            command.addAll(List.of("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"));
        }
        command.addAll(List.of(arguments));
        return new Run(command).with("HOME", work);
    }
}
