package io.gpuplace.coordinator.metrics;

import static io.gpuplace.coordinator.metrics.PrometheusWriter.label;

import io.gpuplace.api.Finding;
import io.gpuplace.coordinator.node.NicMetric;
import io.gpuplace.coordinator.node.NodeHealth;
import io.gpuplace.coordinator.node.NodeInventory;
import io.gpuplace.coordinator.node.NodeState;
import io.gpuplace.coordinator.node.XidCount;
import io.gpuplace.coordinator.security.Viewer;
import java.util.List;

/** The series of the hardware's faults, of Xids and of NICs. */
final class FaultSeries {
    private FaultSeries() {}

    /** @param nodes those that are not silent */
    static void write(PrometheusWriter out, List<NodeHealth> nodes, Viewer viewer) {
        out.family("gpuplace_fault_info", "1 for each open fault of hardware, with its message as the label cause.");
        nodes.forEach(node -> node.faults().stream()
                .map(fault -> labelsOf(fault, viewer))
                .distinct()
                .forEach(labels -> out.sample(GpuScrape.labels(node.node()), labels, 1)));
        out.family("gpuplace_gpu_xids_total", "The driver's error events, by code.");
        for (NodeHealth node : nodes) {
            for (XidCount xids : node.node().metadata().xids()) {
                out.sample(
                        GpuScrape.labels(node.node()), label("uuid", xids.gpu()) + label("xid", xids.code()), (double)
                                xids.count());
            }
        }
        for (NicMetric metric : NicMetric.ALL) {
            out.family(metric.series(), metric.help());
            for (NodeHealth health : nodes) {
                NodeState node = health.node();
                List<NodeInventory.PortEntry> ports = node.inventory().ports();
                for (int i = 0; i < ports.size(); i++) {
                    String labels = label("nic", ports.get(i).nic())
                            + label("port", ports.get(i).number());
                    out.sample(GpuScrape.labels(node), labels, node.readings().value(i, metric));
                }
            }
        }
    }

    private static String labelsOf(Finding fault, Viewer viewer) {
        return label("uuid", "".equals(fault.gpu()) ? null : fault.gpu())
                + label("code", fault.code())
                + label("severity", fault.severity())
                + label("cause", viewer.finding(fault).message());
    }
}
