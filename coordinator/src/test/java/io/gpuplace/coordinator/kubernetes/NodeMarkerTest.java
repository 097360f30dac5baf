package io.gpuplace.coordinator.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NodeMarkerTest {
    /** A letter for each node: Unhealthy, Cordoned or Healthy; and an x for each that is tainted. */
    @ParameterizedTest
    @CsvSource({
        "U, true, 25, x",
        "HUHUHUHU, true, 25, -x-x----",
        "CCCUUUUC, true, 25, xxxxx--x",
        "UUUU, true, 100, xxxx",
        "UC, false, 100, --"
    })
    void onlySoManyNodesAreTaintedForFaults(String nodes, boolean taints, int percent, String expected) {
        Map<String, NodeMark> marks = new TreeMap<>();
        for (int i = 0; i < nodes.length(); i++) {
            char node = nodes.charAt(i);
            NodeMark.Reason reason = Map.of('U', NodeMark.Reason.UNHEALTHY, 'C', NodeMark.Reason.CORDONED)
                    .getOrDefault(node, NodeMark.Reason.HEALTHY);
            marks.put("n" + i, new NodeMark(reason, "", node != 'H', node == 'C'));
        }

        NodeMarker.limitTaints(marks, new NodeMarking(null, taints, percent));

        assertThat(String.join(
                        "",
                        marks.values().stream()
                                .map(mark -> mark.tainted() ? "x" : "-")
                                .toList()))
                .isEqualTo(expected);
    }
}
