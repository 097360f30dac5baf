package io.gpuplace.coordinator.node;

import io.gpuplace.api.GpuReading;
import io.gpuplace.api.Json;
import io.gpuplace.api.Limits;
import io.gpuplace.api.Memory;
import io.gpuplace.api.NicReading;
import io.gpuplace.api.NodeReport;
import io.gpuplace.api.ReportReply;
import io.gpuplace.coordinator.store.Deflated;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A node's last report, deflated, with the numbers that scrapes and look-ups need in arrays beside it. */
public final class NodeReadings {
    private static final int UNKNOWN = -1;
    private static final int PER_RANK = 3;
    private static final Memory NO_MEMORY = new Memory(null, null, null);

    private final long sequence;
    private final long receivedAt;
    private final long heardAtTicks;
    private final byte[] packed;
    private final double[] gpus;
    private final double[] ports;
    private final long[] ranks;

    NodeReadings(
            NodeReport report,
            List<ReportReply.Refused> refused,
            byte[] packed,
            Instant receivedAt,
            long heardAtTicks) {
        this.heardAtTicks = heardAtTicks;
        this.sequence = report.sequence();
        this.receivedAt = receivedAt.toEpochMilli();
        this.packed = packed;
        gpus = new double[report.gpus().size() * GpuMetric.ALL.size()];
        int next = 0;
        for (GpuReading gpu : report.gpus()) {
            for (GpuMetric metric : GpuMetric.ALL) {
                gpus[next++] = metric.of(gpu);
            }
        }
        ports = new double[report.nics().size() * NicMetric.ALL.size()];
        next = 0;
        for (NicReading port : report.nics()) {
            for (NicMetric metric : NicMetric.ALL) {
                ports[next++] = metric.of(port);
            }
        }
        ranks = NodeReports.runningJobs(report, refused).stream()
                .flatMap(NodeReports::runningRanks)
                .map(rank -> Objects.requireNonNullElse(rank.memory(), NO_MEMORY))
                .flatMap(memory -> Stream.of(memory.usedBytes(), memory.totalBytes(), memory.peakBytes()))
                .mapToLong(bytes -> bytes == null ? UNKNOWN : bytes)
                .toArray();
    }

    public Instant receivedAt() {
        return Instant.ofEpochMilli(receivedAt);
    }

    /** NaN if unknown. */
    @SuppressWarnings("EnumOrdinal") // The array never leaves this process.
    public double value(int gpu, GpuMetric metric) {
        return gpus[gpu * GpuMetric.ALL.size() + metric.ordinal()];
    }

    /** NaN if unknown. */
    @SuppressWarnings("EnumOrdinal") // The array never leaves this process.
    public double value(int port, NicMetric metric) {
        return ports[port * NicMetric.ALL.size() + metric.ordinal()];
    }

    public @Nullable Memory gpuMemory(int gpu) {
        double used = value(gpu, GpuMetric.MEMORY_USED);
        double total = value(gpu, GpuMetric.MEMORY_TOTAL);
        return memory(
                Double.isNaN(used) ? UNKNOWN : (long) used, Double.isNaN(total) ? UNKNOWN : (long) total, UNKNOWN);
    }

    /** The memory of the rank at this place in the inventory. */
    public @Nullable Memory rankMemory(int index) {
        return memory(ranks[index * PER_RANK], ranks[index * PER_RANK + 1], ranks[index * PER_RANK + 2]);
    }

    /** Parses the whole report again. */
    public NodeReport report() {
        return unpack(packed);
    }

    /** Roughly what {@link #report} takes of the heap. Text that repeats itself is small only while it is packed. */
    public long bytesWhenParsed() {
        return Math.min(100L * packed.length, 16L * Limits.REPORT_BYTES);
    }

    /** When this replica learnt of the report, on its own monotonic clock. */
    long heardAtTicks() {
        return heardAtTicks;
    }

    long sequence() {
        return sequence;
    }

    byte[] packed() {
        return packed;
    }

    long bytes() {
        return packed.length + 8L * (gpus.length + ports.length + ranks.length);
    }

    static byte[] pack(byte[] json) {
        return Deflated.REPORT.pack(json);
    }

    static NodeReport unpack(byte[] packed) {
        return NodeReports.normalised(Json.read(Deflated.REPORT.unpack(packed), NodeReport.class));
    }

    private static @Nullable Memory memory(long used, long total, long peak) {
        return used < 0 && total < 0 && peak < 0
                ? null
                : new Memory(used < 0 ? null : used, total < 0 ? null : total, peak < 0 ? null : peak);
    }
}
