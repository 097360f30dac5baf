package io.gpuplace.coordinator.kubernetes;

import io.gpuplace.api.Finding;
import io.gpuplace.api.Status;
import io.gpuplace.coordinator.node.NodeHealth;
import io.gpuplace.coordinator.node.NodeInventory;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What Kubernetes should know of one node.
 *
 * @param message has codes and GPUs' numbers alone, since all who may read a node can read it
 */
record NodeMark(Reason reason, String message, boolean tainted, boolean cordoned) {
    static final NodeMark REMOVED = new NodeMark(Reason.SILENT, "The node was removed from gpuplace.", false, false);

    private static final int MAX_CAUSES = 16;

    enum Reason {
        HEALTHY("Healthy", "False"),
        SILENT("Silent", "Unknown"),
        CORDONED("Cordoned", "True"),
        UNHEALTHY("Unhealthy", "True");

        final String title;
        final String status;

        Reason(String title, String status) {
            this.title = title;
            this.status = status;
        }
    }

    /** A node that falls silent keeps its last faults, and so its taint. */
    static NodeMark of(NodeHealth health) {
        List<NodeInventory.GpuEntry> cards = health.node().inventory().gpus().stream()
                .filter(gpu -> gpu.parent() == null)
                .toList();
        List<Finding> faults = health.faults().stream()
                .filter(fault -> fault.severity().equals(Finding.CRITICAL))
                .toList();
        List<String> cordons = health.node().inventory().gpus().stream()
                .filter(gpu -> health.cordonOf(gpu) != null)
                .map(gpu -> "GPU " + gpu.ref().index() + " is cordoned")
                .toList();
        String status = health.status();
        boolean unhealthy = !faults.isEmpty() || status.equals(Status.UNHEALTHY);
        if (!unhealthy && cordons.isEmpty()) {
            return status.equals(Status.SILENT)
                    ? new NodeMark(Reason.SILENT, "The node's agent does not report.", false, false)
                    : new NodeMark(Reason.HEALTHY, "No GPU is unhealthy or cordoned.", false, false);
        }

        String causes = Stream.concat(faults.stream().map(fault -> describe(fault, cards)), cordons.stream())
                .distinct()
                .limit(MAX_CAUSES)
                .map(cause -> cause + ". ")
                .collect(Collectors.joining());
        // A taint would keep away the very pod that installs the driver, and without one no GPU is offered anyway.
        boolean lacksDriver = faults.stream().anyMatch(fault -> fault.code().equals("driver-missing"));
        return new NodeMark(
                unhealthy ? Reason.UNHEALTHY : Reason.CORDONED,
                causes + "See: gpuplace node " + health.node().name(),
                !lacksDriver || !cordons.isEmpty(),
                !cordons.isEmpty());
    }

    private static String describe(Finding fault, List<NodeInventory.GpuEntry> cards) {
        return cards.stream()
                .filter(gpu -> gpu.uuid().equals(fault.gpu()))
                .map(gpu -> "GPU " + gpu.ref().index() + " has " + fault.code())
                .findFirst()
                .orElse("The node has " + fault.code());
    }

    /** Whether its taint is for a fault alone. One for a cordon is an administrator's own wish. */
    boolean isTaintedForFault() {
        return tainted && !cordoned;
    }

    NodeMark withoutTaint(String why) {
        return new NodeMark(reason, why + message, false, cordoned);
    }

    @Nullable
    String taintValue() {
        return tainted ? reason.title.toLowerCase(Locale.ROOT) : null;
    }
}
