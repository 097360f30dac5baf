package io.gpuplace.monitor;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.api.Json;
import io.gpuplace.api.Limits;
import io.gpuplace.api.NodeReport;
import io.gpuplace.api.Placement;
import io.gpuplace.api.XidEvent;
import io.gpuplace.fuzz.Fuzz;
import io.gpuplace.placement.claim.Arrivals;
import io.gpuplace.placement.claim.HealthFile;
import io.gpuplace.placement.claim.StoredClaim;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Any user writes claims, and a crash may leave anything. No file of the state directory stops an agent or a launch. */
class StateFuzzTest {
    @Test
    void eachFileOfABusyNode(@TempDir Path root) throws Exception {
        Instant later;
        try (FixtureNode node = new FixtureNode(root)) {
            for (int rank = 0; rank < 3; rank++) {
                node.start(200 + rank, FixtureNode.LAUNCHER, FixtureNode.openMpi(rank, 3));
                node.hold(rank, 200 + rank, FixtureNode.GIB);
            }
            StoredClaim running = node.claim("running", "openmpi", true, 200, 201);
            Files.writeString(Arrivals.fileOf(running.file(), 1), FixtureNode.id(201) + " 1\n");
            node.claim("ended", "openmpi", true, 202);
            node.sample(new XidEvent(FixtureNode.uuid(3), 62, node.now, true));
            node.end(202);
            node.sample();
            node.restart();
            later = node.now;
        }
        Map<Path, String> good = files(root.resolve("state"));
        assertThat(good).hasSizeGreaterThanOrEqualTo(5);

        for (Map.Entry<Path, String> file : good.entrySet()) {
            Fuzz.run(25, List.of(file.getValue()), List.of("null", "true", "released"), text -> {
                for (Path stale : files(root.resolve("state")).keySet()) {
                    Files.delete(stale);
                }
                Files.delete(root.resolve("proc/self"));
                for (Map.Entry<Path, String> other : good.entrySet()) {
                    Files.write(other.getKey(), (other.equals(file) ? text : other.getValue()).getBytes(UTF_8));
                }
                try (FixtureNode restarted = new FixtureNode(root)) {
                    restarted.now = later;
                    readEverything(restarted);
                }
            });
        }
    }

    private static void readEverything(FixtureNode node) {
        HealthFile.read(node.claims.directory(), "boot-1");
        for (StoredClaim stored : node.claims.current(_ -> {})) {
            node.claims.liveness().holdings(List.of(stored));
            stored.claim().toPlacement("ann", Placement.RUNNING);
        }
        NodeReport report = node.sample();
        assertThat(report.gpus())
                .hasSizeGreaterThanOrEqualTo(FixtureNode.MACHINE.gpus().size());
        assertThat(report.sequence()).isNotNegative();
        assertThat(Json.bytes(report)).hasSizeLessThan(Limits.REPORT_BYTES);
        node.acknowledge(report);
        node.sample();
    }

    private static Map<Path, String> files(Path folder) throws IOException {
        Map<Path, String> files = new TreeMap<>();
        try (Stream<Path> all = Files.walk(folder)) {
            for (Path file : all.filter(Files::isRegularFile).toList()) {
                if (!file.endsWith("lock")) {
                    files.put(file, new String(Files.readAllBytes(file), UTF_8));
                }
            }
        }
        return files;
    }
}
