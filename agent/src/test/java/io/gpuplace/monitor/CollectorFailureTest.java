package io.gpuplace.monitor;

import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.api.Finding;
import io.gpuplace.api.NodeReport;
import io.gpuplace.api.Placement;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CollectorFailureTest {
    @Test
    void unreadableProcessesLeaveTheGpusReportedAndEndNoJob(@TempDir Path folder) throws IOException {
        try (FixtureNode node = new FixtureNode(folder)) {
            node.start(200, FixtureNode.LAUNCHER, Map.of());
            node.hold(0, 200, FixtureNode.GIB);
            Placement running = node.onlyJob();

            node.bind(200, "no list of CPUs", 200);
            NodeReport report = node.sample();

            assertThat(report.jobs()).isNull();
            assertThat(report.gpus()).hasSize(4);
            assertThat(report.topology()).isNotNull();
            assertThat(report.findings()).extracting(Finding::code).containsExactly("jobs-unknown");

            node.bind(200, "0-31", 200);
            assertThat(node.onlyJob().toBuilder().usage(null).build()).isEqualTo(running);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aShortJobIsNotLostWithTheSampleThatReadIt(boolean pruned, @TempDir Path folder) throws IOException {
        try (FixtureNode node = new FixtureNode(folder)) {
            node.claim("short", "none", true, 300);
            if (pruned) {
                node.claims.pruneOwn(node.claims.current(_ -> {}));
                Files.setLastModifiedTime(node.claims.directory().ownPath("ended"), FileTime.fromMillis(1000));
            }
            node.start(200, FixtureNode.LAUNCHER, Map.of());
            node.hold(0, 200, FixtureNode.GIB);
            node.bind(200, "no list of CPUs", 200);
            assertThat(node.sample().jobs()).isNull();

            node.end(200);

            assertThat(node.onlyJob().id()).isEqualTo("short");
        }
    }

    @Test
    void anotherCollectorThatFailsIsNamedAndStopsNoOther(@TempDir Path folder) throws IOException {
        try (FixtureNode node = new FixtureNode(folder)) {
            node.claim("job", "none", true, FixtureNode.LAUNCHER);
            node.extraCollector = _ -> {
                throw new IllegalStateException();
            };
            NodeReport report = node.sample();

            assertThat(report.jobs()).extracting(Placement::id).containsExactly("job");
            assertThat(report.gpus()).hasSize(4);
            assertThat(report.findings()).extracting(Finding::code).containsExactly("collector-failed");
            assertThat(report.findings().getFirst().message()).contains("extra", "IllegalStateException");

            node.extraCollector = _ -> {};
            assertThat(node.sample().findings()).isEmpty();
        }
    }
}
