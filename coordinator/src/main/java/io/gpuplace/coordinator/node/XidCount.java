package io.gpuplace.coordinator.node;

import io.gpuplace.api.GpuReading;
import io.gpuplace.api.NodeReport;
import io.gpuplace.api.XidEvent;
import java.time.Instant;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * How many Xids of one code a node has reported for one of its GPUs.
 *
 * @param lastAt of the newest, by which a report that repeats it is known
 */
public record XidCount(String gpu, int code, long count, Instant lastAt) {
    private static final int MAX_PER_NODE = 256;

    /** Only GPUs that the node still lists keep their counts. */
    static List<XidCount> after(List<XidCount> before, NodeReport report) {
        if (before.isEmpty() && report.xids().isEmpty()) {
            return before;
        }
        Map<List<?>, XidCount> counts = new LinkedHashMap<>();
        before.forEach(old -> counts.put(List.of(old.gpu, old.code), old));
        for (XidEvent xid : report.xids().stream()
                .sorted(Comparator.comparing(XidEvent::at))
                .toList()) {
            counts.merge(
                    List.of(xid.gpu(), xid.code()),
                    new XidCount(xid.gpu(), xid.code(), 1, xid.at()),
                    (old, next) -> next.lastAt.isAfter(old.lastAt)
                            ? new XidCount(old.gpu, old.code, old.count + 1, next.lastAt)
                            : old);
        }
        Set<String> listed = report.gpus().stream().map(GpuReading::uuid).collect(Collectors.toSet());
        return counts.values().stream()
                .filter(count -> listed.contains(count.gpu))
                .limit(MAX_PER_NODE)
                .toList();
    }
}
