package io.gpuplace.coordinator.node;

import io.gpuplace.api.Json;
import io.gpuplace.api.Limits;
import io.gpuplace.api.Memory;
import io.gpuplace.api.NodeReport;
import io.gpuplace.api.Placement;
import io.gpuplace.api.Rank;
import io.gpuplace.api.ReportReply;
import io.gpuplace.api.internal.Ranks;
import io.gpuplace.api.internal.Readings;
import io.gpuplace.coordinator.store.Deflated;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A node's last committed report, deflated, and its latest readings. */
public final class NodeReadings {
    private final long sequence;
    private final long receivedAt;
    private final long heardAtTicks;
    private final byte[] packed;

    /** The JSON of the readings that came after the packed report; null if none have. */
    private final byte @Nullable [] doc;

    /** Those of an earlier sample until {@link #parsed}. */
    private volatile MetricValues values;

    private volatile boolean parsed;

    /** For each rank in the inventory, its place among those of the readings, which include ended and refused ones. */
    private final int[] rankPlaces;

    /** @param packed what {@link #pack} made of the report */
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
        doc = null;
        values = new MetricValues(report);
        parsed = true;
        rankPlaces = rankPlaces(report, refused);
    }

    private NodeReadings(NodeReadings earlier, long sequence, byte[] doc, Instant receivedAt, long heardAtTicks) {
        this.heardAtTicks = heardAtTicks;
        this.sequence = sequence;
        this.receivedAt = receivedAt.toEpochMilli();
        this.doc = doc;
        packed = earlier.packed;
        rankPlaces = earlier.rankPlaces;
        values = earlier.values;
    }

    /** Whether they are for as many GPUs, ranks and ports as the report has. */
    boolean fits(Readings readings) {
        return values.fits(readings);
    }

    /** The same report with newer readings, which fit it. */
    NodeReadings with(Readings readings, Instant received, long heardAt) {
        NodeReadings next = withStored(readings.sequence(), Json.bytes(readings), received, heardAt);
        next.take(readings);
        return next;
    }

    /** The same for readings from the database. Most are replaced before anyone asks, so they are parsed only then. */
    NodeReadings withStored(long newerSequence, byte[] json, Instant received, long heardAt) {
        return new NodeReadings(this, newerSequence, json, received, heardAt);
    }

    /** The same, with the latest readings packed into the report, so that it can be committed. */
    NodeReadings repacked(List<ReportReply.Refused> refused) {
        NodeReport report = report();
        return new NodeReadings(report, refused, pack(report), receivedAt(), heardAtTicks);
    }

    public Instant receivedAt() {
        return Instant.ofEpochMilli(receivedAt);
    }

    /** NaN if unknown. */
    public double value(int gpu, GpuMetric metric) {
        return values().value(gpu, metric);
    }

    /** NaN if unknown. */
    public double value(int port, NicMetric metric) {
        return values().value(port, metric);
    }

    public @Nullable Memory gpuMemory(int gpu) {
        return values().gpuMemory(gpu);
    }

    /** The memory of the rank at this place in the inventory. */
    public @Nullable Memory rankMemory(int index) {
        return values().rankMemory(rankPlaces[index]);
    }

    /** Parses the whole report again, and puts the latest readings in it. */
    public NodeReport report() {
        NodeReport report = unpack(packed);
        return doc == null ? report : Json.read(doc, Readings.class).applyTo(report);
    }

    /** Roughly what {@link #report} takes of the heap. Text that repeats itself is small only while it is packed. */
    public long bytesWhenParsed() {
        return Math.min(100L * packed.length + (doc == null ? 0 : 16L * doc.length), 16L * Limits.REPORT_BYTES);
    }

    /** When this replica learnt of the readings, on its own monotonic clock. */
    long heardAtTicks() {
        return heardAtTicks;
    }

    long sequence() {
        return sequence;
    }

    byte[] packed() {
        return packed;
    }

    byte @Nullable [] doc() {
        return doc;
    }

    long bytes() {
        return packed.length + (doc == null ? 0 : doc.length) + values.bytes();
    }

    static byte[] pack(NodeReport report) {
        return Deflated.REPORT.pack(Json.bytes(Readings.withoutAttachments(report)));
    }

    /** Release 0.1.0 stored reports as they were sent, so their jobs may lack a state. */
    static NodeReport unpack(byte[] packed) {
        return NodeReports.normalised(Json.read(Deflated.REPORT.unpack(packed), NodeReport.class));
    }

    /** Threads that race here come to the same values. */
    private MetricValues values() {
        if (!parsed) {
            take(Json.read(Objects.requireNonNull(doc), Readings.class));
        }
        return values;
    }

    private void take(Readings readings) {
        values = new MetricValues(values, readings);
        parsed = true;
    }

    private static int[] rankPlaces(NodeReport report, List<ReportReply.Refused> refused) {
        IntStream.Builder places = IntStream.builder();
        int place = 0;
        for (Placement job : NodeReports.runningJobs(report, List.of())) {
            boolean stored = !NodeReports.isRefused(job, refused);
            for (Rank rank : job.ranks()) {
                if (stored && !Ranks.hasEnded(rank)) {
                    places.add(place);
                }
                place++;
            }
        }
        return places.build().toArray();
    }
}
