package io.gpuplace.cli.fabric;

import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.api.NodeSummary;
import io.gpuplace.api.Status;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SickNodesTest {
    private static NodeSummary node(String name, String status, boolean cordoned) {
        var gpu = new NodeSummary.Tile(name, 0, null, null, Status.HEALTHY, cordoned, null, null, 0);
        return new NodeSummary(name, status, Instant.EPOCH, false, 0, List.of(gpu));
    }

    @ParameterizedTest
    @CsvSource({"2, n2 n3 n4 n5", "3, n2 n3 n4", "6, n2 n3 n4"})
    void aDegradedNodeIsLeftOutOnlyIfItCanBeSpared(int wanted, String leftOut) {
        List<NodeSummary> known = List.of(
                node("n1", Status.HEALTHY, false),
                node("n2.example.org", Status.UNHEALTHY, false),
                node("n3", Status.SILENT, false),
                node("n4", Status.HEALTHY, true),
                node("n5", Status.DEGRADED, false));

        assertThat(SickNodes.among(List.of("n1", "n2", "n3", "n4", "n5", "n6"), known, wanted))
                .extracting(OrderReport.LeftOut::node)
                .containsExactly(leftOut.split(" "));
    }
}
