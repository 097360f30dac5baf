package io.gpuplace.systemtest;

import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.systemtest.support.Packages;
import io.gpuplace.systemtest.support.Run;
import io.gpuplace.systemtest.support.StandIn;
import io.gpuplace.systemtest.support.Tree;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What {@code mvn install} leaves for other projects. */
@Tag("packages")
class MavenArtifactsTest {
    @Test
    void anOutsideProjectCompilesAgainstTheLibraryAndAllocatesThroughJCuda(@TempDir Path project) throws IOException {
        Files.copy(
                Tree.REPOSITORY.resolve("system-tests/src/test/projects/library-user/pom.xml"),
                project.resolve("pom.xml"));
        Files.copy(
                Tree.HOME.resolve("share/examples/FillGpu.java"),
                Files.createDirectories(project.resolve("src/main/java")).resolve("FillGpu.java"));
        Packages.shell(
                project,
                "mvn -B -q -Dmaven.repo.local=\"$REPOSITORY\" -Dgpuplace.version=" + Packages.VERSION
                        + " compiler:compile dependency:build-classpath -Dmdep.outputFile=class-path");

        Run.Result result = new Run(
                        "mpirun.openmpi",
                        "--oversubscribe",
                        "-np",
                        "2",
                        System.getProperty("java.home") + "/bin/java",
                        "--enable-native-access=ALL-UNNAMED",
                        "-cp",
                        project.resolve("target/classes") + ":" + Files.readString(project.resolve("class-path")),
                        "FillGpu")
                .with(new StandIn(project.resolve("node"), "", "").environment())
                .succeed();

        // The example's 256 MiB, and the 64 of the stand-in's context.
        assertThat(result.sortedLines())
                .satisfiesExactly(
                        first -> assertThat(first).contains("rank 0 is on " + StandIn.uuid(0), "; 320 MiB"),
                        second -> assertThat(second).contains("rank 1 is on " + StandIn.uuid(1), "; 320 MiB"));
    }

    @ParameterizedTest
    @CsvSource({"gpuplace-api, io/gpuplace/api/, CoordinatorClient", "gpuplace-agent, io/gpuplace/, GpuPlace"})
    void eachHasItsSourcesAndTheJavadocOfItsPublicPackageAlone(String artifact, String folder, String type)
            throws IOException {
        assertThat(entries(artifact, "sources")).contains(folder + type + ".java");
        assertThat(entries(artifact, "javadoc"))
                .contains(folder + type + ".html")
                .filteredOn(entry -> entry.endsWith("/package-summary.html"))
                .containsExactly(folder + "package-summary.html");
    }

    private static List<String> entries(String artifact, String classifier) throws IOException {
        Path jar = Packages.REPOSITORY.resolve(
                "io/gpuplace/%1$s/%2$s/%1$s-%2$s-%3$s.jar".formatted(artifact, Packages.VERSION, classifier));
        try (ZipFile zip = new ZipFile(jar.toFile())) {
            return zip.stream().map(ZipEntry::getName).toList();
        }
    }
}
