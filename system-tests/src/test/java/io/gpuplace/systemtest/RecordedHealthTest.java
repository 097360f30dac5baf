package io.gpuplace.systemtest;

import static io.gpuplace.systemtest.support.Tree.GPUPLACE;
import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.systemtest.support.Run;
import io.gpuplace.systemtest.support.SmiDump;
import io.gpuplace.systemtest.support.StandIn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import tools.jackson.databind.JsonNode;

/**
 * The stand-in library answers as real machines did, by our own dumps of {@code nvidia-smi -q} and by those in the folder
 * that GPUPLACE_HEALTH_CORPUS names. A machine is sound unless it is listed here.
 */
class RecordedHealthTest {
    private static final Map<String, List<String>> SICK = Map.of(
            "written.txt",
            List.of("1 warning remap-pending, warning power-brake"),
            "gpud-535.129.03.out.0.valid.a10.txt",
            List.of("0 warning remap-pending"),
            "gpud-535.183.01.out.0.valid.txt",
            List.of("2 warning thermal-slowdown, warning power-brake"));

    @TempDir
    Path folder;

    static List<Path> dumps() throws IOException {
        List<Path> dumps = new ArrayList<>();
        for (String name : Stream.of("src/test/nvidia-smi", System.getenv("GPUPLACE_HEALTH_CORPUS"))
                .filter(name -> name != null && !name.isEmpty())
                .toList()) {
            try (Stream<Path> files = Files.list(Path.of(name))) {
                dumps.addAll(files.sorted().toList());
            }
        }
        return dumps;
    }

    @ParameterizedTest
    @MethodSource("dumps")
    void soundMachinesRaiseNothingAndSickOnesWhatTheyShould(Path dump) throws Exception {
        List<String> gpus = SmiDump.standInProperties(dump);
        StandIn node = new StandIn(folder, gpus.toArray(String[]::new));

        JsonNode report = new Run(GPUPLACE, "agent", "--once")
                .with(node.environment())
                .succeed()
                .json();

        List<String> verdicts = HealthTest.verdicts(report);
        assertThat(verdicts).hasSameSizeAs(gpus).isNotEmpty();
        assertThat(report.findValues("pcie"))
                .as("what the dump says has arrived")
                .hasSameSizeAs(gpus);
        assertThat(IntStream.range(0, gpus.size())
                        .filter(gpu -> !verdicts.get(gpu).isEmpty())
                        .mapToObj(gpu -> gpu + " " + verdicts.get(gpu)))
                .containsExactlyElementsOf(SICK.getOrDefault(dump.getFileName().toString(), List.of()));
    }
}
