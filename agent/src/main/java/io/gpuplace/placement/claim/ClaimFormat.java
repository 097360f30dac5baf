package io.gpuplace.placement.claim;

import io.gpuplace.api.AllocationRef;
import io.gpuplace.api.Finding;
import io.gpuplace.base.Line;
import io.gpuplace.base.Text;
import io.gpuplace.job.PodRole;
import io.gpuplace.machine.CpuSet;
import io.gpuplace.machine.GpuDevice;
import io.gpuplace.plan.Slot;
import io.gpuplace.system.linux.ProcessId;
import io.gpuplace.system.linux.WaitStatus;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A claim as text: a {@code claim} line and perhaps an {@code allocation} and a {@code pod} line, then for each slot its {@code gpu} lines and a {@code seat} line, then
 * {@code finding} lines. Releases may add kinds and fields; the version changes only if these change their meaning.
 */
public final class ClaimFormat {
    private static final int VERSION = 1;

    private ClaimFormat() {}

    public static String write(Claim claim) {
        Claim.Header header = claim.header();
        List<Line> lines = new ArrayList<>();
        lines.add(new Line("claim")
                .with("version", VERSION)
                .with("id", header.id())
                .with("launch", header.launch())
                .with("launcher", header.launcher())
                .with("size", header.size())
                .with("started", header.startedAt().toEpochMilli())
                .with("simulated", header.simulated())
                .with("planned", header.planned())
                .with("node", header.node())
                .with("boot", header.bootId())
                .with("pidns", header.pidNamespace())
                .with("process", header.launcherProcess())
                .with("job", header.schedulerJob())
                .with("for", header.onBehalfOf())
                .with("within", header.withinStep()));
        if (header.allocation() != null) {
            lines.add(toLine(header.allocation()));
        }
        if (header.pod() != null) {
            lines.add(header.pod().toLine());
        }
        for (Claim.RankSlot claimed : claim.slots()) {
            Slot slot = claimed.slot();
            slot.gpus().forEach(gpu -> lines.add(gpu.toLine()));
            lines.add(withRelease(new Line("seat"), claimed.release())
                    .with("local", claimed.localRank())
                    .with("rank", claimed.rank())
                    .with("holder", claimed.holder())
                    .with("cpus", slot.cpus())
                    .with("numa", Text.join(slot.numa()))
                    .with("nics", Text.join(slot.nics())));
        }
        claim.findings().forEach(finding -> lines.add(toLine(finding)));
        return Line.write(lines);
    }

    /** @throws IllegalArgumentException if the text is not a claim of this version */
    public static Claim read(String text) {
        List<Line> lines = Line.parseAll(text);
        if (lines.isEmpty() || !lines.getFirst().kind().equals("claim")) {
            throw new IllegalArgumentException("it is not a claim");
        }
        Line first = lines.getFirst();
        if (first.integer("version") != VERSION) {
            throw new IllegalArgumentException(
                    "it has version " + first.integer("version") + ", and this release reads " + VERSION);
        }
        List<Claim.RankSlot> slots = new ArrayList<>();
        List<Finding> findings = new ArrayList<>();
        List<GpuDevice> gpus = new ArrayList<>();
        AllocationRef allocation = null;
        PodRole pod = null;
        for (Line line : lines) {
            switch (line.kind()) {
                case "allocation" -> allocation = toAllocation(line);
                case "pod" -> pod = PodRole.fromLine(line);
                case "gpu" -> gpus.add(GpuDevice.fromLine(line));
                case "seat" -> {
                    slots.add(claimed(line, gpus));
                    gpus.clear();
                }
                case "finding" -> findings.add(toFinding(line));
                default -> {}
            }
        }
        Claim.Header header = new Claim.Header(
                first.text("id"),
                first.text("launch"),
                first.text("launcher"),
                first.integer("size"),
                Instant.ofEpochMilli(first.number("started")),
                first.flag("simulated"),
                first.flag("planned"),
                first.text("node"),
                first.text("boot"),
                first.text("pidns"),
                ProcessId.parse(first.text("process")),
                first.find("job").orElse(null),
                first.find("for").orElse(null),
                allocation,
                first.find("within").orElse(null),
                pod);
        return new Claim(header, slots, findings);
    }

    private static Line toLine(AllocationRef allocation) {
        return new Line("allocation")
                .with("scheduler", allocation.scheduler())
                .with("id", allocation.id())
                .with("display", allocation.displayId())
                .with("instance", allocation.instance())
                .with("restarts", allocation.restarts())
                .with("name", allocation.name())
                .with("account", allocation.account());
    }

    private static AllocationRef toAllocation(Line line) {
        String restarts = line.find("restarts").orElse(null);
        return new AllocationRef(
                line.text("scheduler"),
                line.text("id"),
                line.find("display").orElse(null),
                line.find("instance").orElse(null),
                restarts == null ? null : Integer.valueOf(restarts),
                line.find("name").orElse(null),
                line.find("account").orElse(null));
    }

    static Line withRelease(Line line, Claim.@Nullable Release release) {
        if (release == null) {
            return line;
        }
        WaitStatus status = release.jobStatus();
        return line.with("ended", release.at().toEpochMilli())
                .with("status", status == null ? null : status.code())
                .with("outcome", release.outcome());
    }

    static Claim.@Nullable Release toRelease(Line line) {
        if (line.find("ended").isEmpty()) {
            return null;
        }
        return new Claim.Release(
                Instant.ofEpochMilli(line.number("ended")),
                line.find("status").isEmpty() ? null : new WaitStatus(line.integer("status")),
                line.find("outcome").orElse(null));
    }

    public static Line toLine(Finding finding) {
        return new Line("finding")
                .with("code", finding.code())
                .with("severity", finding.severity())
                .with("gpu", finding.gpu())
                .with("message", finding.message());
    }

    public static Finding toFinding(Line line) {
        return Finding.of(line.text("code"), line.text("severity"), line.text("message"))
                .onGpu(line.find("gpu").orElse(null));
    }

    private static Claim.RankSlot claimed(Line line, List<GpuDevice> gpus) {
        List<Integer> numa = new ArrayList<>();
        Text.items(line.text("numa")).forEach(node -> numa.add(Integer.valueOf(node)));
        Slot slot = new Slot(gpus, CpuSet.parse(line.text("cpus")), numa, Text.items(line.text("nics")));
        Claim.Release release = toRelease(line);
        return new Claim.RankSlot(
                line.integer("local"),
                line.find("rank").map(Integer::valueOf).orElse(null),
                slot,
                line.find("holder").map(ProcessId::parse).orElse(null),
                release != null,
                release);
    }
}
