package io.gpuplace.coordinator.metrics;

import static io.gpuplace.coordinator.metrics.PrometheusWriter.label;

import io.gpuplace.api.GpuRef;
import io.gpuplace.api.Memory;
import io.gpuplace.api.Rank;
import io.gpuplace.coordinator.http.RequestMemory;
import io.gpuplace.coordinator.job.StoredJob;
import io.gpuplace.coordinator.node.GpuMetric;
import io.gpuplace.coordinator.node.NodeHealth;
import io.gpuplace.coordinator.node.NodeInventory;
import io.gpuplace.coordinator.node.NodeState;
import io.gpuplace.coordinator.security.Viewer;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One scrape of the series of nodes, GPUs and ranks. Of a silent node only its status is left. */
final class GpuScrape {
    private static final int BYTES_PER_LINE = 300;

    private final Viewer viewer;
    private final RequestMemory memory;
    private final List<NodeHealth> nodes;
    private final List<GpuLine> gpus = new ArrayList<>();
    private final List<RankLine> ranks = new ArrayList<>();
    private final Set<List<?>> ranksSeen = new HashSet<>();
    private long lines;

    private record GpuLine(NodeHealth node, int index, NodeInventory.GpuEntry entry, String labels) {}

    private record RankLine(
            String labels,
            NodeInventory.RankEntry entry,
            @Nullable Memory memory) {}

    GpuScrape(List<NodeHealth> nodes, Viewer viewer, RequestMemory memory) {
        this.viewer = viewer;
        this.nodes = nodes;
        this.memory = memory;
        for (NodeHealth health : nodes) {
            NodeInventory inventory = health.node().inventory();
            lines += inventory.gpus().size() + inventory.ranks().size();
        }
        memory.reserve(BYTES_PER_LINE * lines);
        nodes.stream().filter(node -> !node.node().isSilent()).forEach(this::addNode);
    }

    /** Adds a running rank that no agent reports. Its UUIDs count extra, since no inventory holds them. */
    void addUnwatched(StoredJob job, Rank rank) {
        lines += 1 + rank.gpus().size();
        memory.reserve(BYTES_PER_LINE * lines);
        var entry = NodeInventory.RankEntry.of(job.id(), job.launch(), job.user(), rank);
        addRank(rank.node(), job.simulated(), entry, rank.memory());
    }

    void writeTo(OutputStream stream) {
        var out = new PrometheusWriter(stream);
        writeNodes(out);
        writeGpus(out);
        writeRanks(out);
        FaultSeries.write(
                out, nodes.stream().filter(node -> !node.node().isSilent()).toList(), viewer);
        out.flush();
    }

    private void addNode(NodeHealth health) {
        NodeState node = health.node();
        NodeInventory inventory = node.inventory();
        for (int i = 0; i < inventory.gpus().size(); i++) {
            NodeInventory.GpuEntry gpu = inventory.gpus().get(i);
            gpus.add(new GpuLine(health, i, gpu, labels(node) + label("uuid", gpu.uuid())));
        }
        for (int i = 0; i < inventory.ranks().size(); i++) {
            addRank(
                    node.name(),
                    inventory.simulated(),
                    inventory.ranks().get(i),
                    node.readings().rankMemory(i));
        }
    }

    private void addRank(String node, boolean simulated, NodeInventory.RankEntry rank, @Nullable Memory used) {
        if (!viewer.sees(rank.user())) {
            return;
        }
        String labels = PrometheusWriter.nodeLabels(node, simulated)
                + label("job_id", rank.jobId())
                + label("rank", rank.rank());

        // Two launches under one id would otherwise give one series twice, and Prometheus would drop the scrape.
        if (rank.jobId().endsWith(".extern")) {
            // Each pod of a Kubernetes job is rank 0 of such a step, with GPUs of its own.
            List<String> gpus = rank.gpus().stream()
                    .filter(gpu -> ranksSeen.add(List.of(node, rank.jobId(), rank.rank(), gpu)))
                    .toList();
            var entry = new NodeInventory.RankEntry(rank.jobId(), rank.launch(), rank.user(), rank.rank(), gpus);
            ranks.add(new RankLine(labels, entry, null));
        } else if (ranksSeen.add(List.of(node, rank.jobId(), rank.rank()))) {
            ranks.add(new RankLine(labels, rank, used));
        }
    }

    private void writeNodes(PrometheusWriter out) {
        out.family("gpuplace_node_status", "1, with the node's status as a label.");
        nodes.forEach(node -> out.sample(labels(node.node()), label("status", node.status()), 1));
        out.family("gpuplace_node_last_report_timestamp_seconds", "When the node last reported.");
        nodes.forEach(node -> out.sample(labels(node.node()), "", (double)
                node.node().readings().receivedAt().getEpochSecond()));
        out.family("gpuplace_node_findings", "Open findings of a node, or of one of its GPUs.");
        for (NodeHealth node : nodes) {
            Map<String, Integer> counts = new LinkedHashMap<>();
            node.findings()
                    .forEach(finding -> counts.merge(
                            label("uuid", "".equals(finding.gpu()) ? null : finding.gpu())
                                    + label("code", finding.code())
                                    + label("severity", finding.severity()),
                            1,
                            Integer::sum));
            counts.forEach((more, count) -> out.sample(labels(node.node()), more, count));
        }
    }

    private void writeGpus(PrometheusWriter out) {
        out.family("gpuplace_gpu_info", "1, with what the GPU is as labels. A MIG slice has a parent.");
        for (GpuLine gpu : gpus) {
            GpuRef ref = gpu.entry().ref();
            out.sample(
                    gpu.labels(),
                    label("index", ref.index())
                            + label("model", ref.model())
                            + label("pci", ref.pci())
                            + label("parent", gpu.entry().parent()),
                    1);
        }
        out.family("gpuplace_gpu_health", "0 healthy, 1 degraded, 2 unhealthy.");
        gpus.forEach(gpu -> out.sample(
                gpu.labels(), "", NodeHealth.STATUSES.indexOf(gpu.node().healthOf(gpu.entry()))));
        out.family("gpuplace_gpu_cordoned", "1 for a GPU that is cordoned; the others have no series.");
        gpus.forEach(gpu -> out.sample(gpu.labels(), "", gpu.node().cordonOf(gpu.entry()) == null ? Double.NaN : 1));
        for (GpuMetric metric : GpuMetric.ALL) {
            out.family(metric.series(), metric.help());
            gpus.forEach(gpu ->
                    out.sample(gpu.labels(), "", gpu.node().node().readings().value(gpu.index(), metric)));
        }
    }

    private void writeRanks(PrometheusWriter out) {
        out.family("gpuplace_rank_info", "1 for each GPU of each running rank.");
        ranks.forEach(rank -> rank.entry()
                .gpus()
                .forEach(uuid -> out.sample(
                        rank.labels(),
                        label("uuid", uuid) + label("user", rank.entry().user()),
                        1)));
        writeRankMemory(out, "gpuplace_rank_memory_used_bytes", "GPU memory that a rank holds.", Memory::usedBytes);
        writeRankMemory(
                out, "gpuplace_rank_memory_peak_bytes", "The most GPU memory that a rank has held.", Memory::peakBytes);
    }

    private void writeRankMemory(
            PrometheusWriter out, String series, String help, Function<Memory, @Nullable Long> field) {
        out.family(series, help);
        for (RankLine rank : ranks) {
            Long bytes = rank.memory() == null ? null : field.apply(rank.memory());
            if (bytes != null) {
                List<String> uuids = rank.entry().gpus();
                out.sample(
                        rank.labels(), uuids.size() == 1 ? label("uuid", uuids.getFirst()) : "", bytes.doubleValue());
            }
        }
    }

    static String labels(NodeState node) {
        return PrometheusWriter.nodeLabels(node.name(), node.inventory().simulated());
    }
}
