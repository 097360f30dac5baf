package io.gpuplace.cli.output;

import io.gpuplace.api.Finding;
import io.gpuplace.api.GpuRef;
import io.gpuplace.api.Memory;
import io.gpuplace.api.Placement;
import io.gpuplace.api.Rank;
import io.gpuplace.base.Text;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A placement as a table. */
public final class PlacementText {
    public static final String SIMULATED =
            "SIMULATED: these GPUs are those of a file, and their memory is host memory.";

    private static final int SHORT_UUID = 12;

    private PlacementText() {}

    public static String map(Placement placement) {
        Table table =
                new Table("RANK", "NODE", "LOCAL", "GPU", "UUID", "MODEL", "USED", "TOTAL", "ARRAYS", "CPUS", "NICS");
        Set<String> nodes = new HashSet<>();
        for (Rank rank : placement.ranks()) {
            Memory memory = rank.memory();
            nodes.add(rank.node());
            table.row(
                    rank.rank(),
                    rank.node(),
                    rank.localRank(),
                    indices(rank),
                    uuids(rank),
                    models(rank),
                    mebibytes(memory == null ? null : memory.usedBytes()),
                    mebibytes(memory == null ? null : memory.totalBytes()),
                    rank.arraysSeen(),
                    rank.cpus(),
                    Text.join(rank.nics()));
        }
        return heading(
                        placement,
                        "Job " + placement.id() + ": " + Text.count(placement.size(), "rank") + " on "
                                + Text.count(nodes.size(), "node"))
                + table
                + findings(placement.findings());
    }

    public static String plan(Placement placement, List<String> reasons) {
        Table table = new Table("RANK", "GPU", "PCI", "MODEL", "CPUS", "NUMA", "NICS");
        for (Rank rank : placement.ranks()) {
            table.row(
                    rank.rank(),
                    indices(rank),
                    Text.join(rank.gpus().stream()
                            .map(gpu -> String.valueOf(gpu.pci()))
                            .toList()),
                    models(rank),
                    rank.cpus(),
                    Text.join(rank.numa()),
                    Text.join(rank.nics()));
        }
        return heading(
                        placement,
                        "Plan for " + Text.count(placement.size(), "rank") + " on "
                                + placement.ranks().getFirst().node())
                + table
                + paragraph(reasons)
                + findings(placement.findings());
    }

    /** A line for each, after a blank one; "" for none. */
    public static String findings(List<Finding> findings) {
        List<String> lines = new ArrayList<>();
        for (Finding finding : findings) {
            lines.add(finding.severity() + " [" + finding.code() + "] "
                    + (finding.node() == null ? "" : finding.node() + ": ") + finding.message());
        }
        return paragraph(lines);
    }

    /** In nvidia-smi's unit, and rounded up as it rounds. */
    public static @Nullable String mebibytes(@Nullable Long bytes) {
        return bytes == null ? null : Math.ceilDiv(bytes, 1 << 20) + " MiB";
    }

    private static String heading(Placement placement, String title) {
        return Text.printable(title) + "\n" + (placement.simulated() ? SIMULATED + "\n" : "") + "\n";
    }

    private static String paragraph(List<String> lines) {
        StringBuilder text = new StringBuilder(lines.isEmpty() ? "" : "\n");
        lines.forEach(line -> text.append('\n').append(Text.printable(line)));
        return text.toString();
    }

    private static String indices(Rank rank) {
        List<String> indices = new ArrayList<>();
        rank.gpus()
                .forEach(gpu ->
                        indices.add(gpu.index() == null ? "-" : gpu.index().toString()));
        return Text.join(indices);
    }

    /** Prefixes, which CUDA_VISIBLE_DEVICES accepts too. */
    private static String uuids(Rank rank) {
        List<String> uuids = new ArrayList<>();
        rank.gpus()
                .forEach(gpu -> uuids.add(
                        gpu.uuid().substring(0, Math.min(SHORT_UUID, gpu.uuid().length()))));
        return Text.join(uuids);
    }

    private static String models(Rank rank) {
        Set<String> models = new LinkedHashSet<>();
        for (GpuRef gpu : rank.gpus()) {
            models.add(gpu.model() == null ? "-" : gpu.model());
        }
        return Text.join(models);
    }
}
