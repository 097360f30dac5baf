package io.gpuplace.coordinator.fabric;

import io.gpuplace.api.FabricAudit;
import io.gpuplace.api.FabricAudit.Crossings;
import io.gpuplace.api.Finding;
import io.gpuplace.api.internal.fabric.FabricTree;
import io.gpuplace.api.internal.fabric.HostRanges;
import io.gpuplace.api.internal.fabric.NodeNames;
import io.gpuplace.api.internal.fabric.NodeOrder;
import io.gpuplace.api.internal.fabric.SwitchGroup;
import io.gpuplace.coordinator.fabric.FabricRepository.NodeRanks;
import io.gpuplace.coordinator.job.StoredJob;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Compares the order of one launch's nodes with the best order of the same nodes. */
final class JobAuditor {
    private static final int MAX_HOST_LIST = 1000;

    private final FabricTree tree;
    private final StoredJob job;
    private final List<NodeRanks> nodes;
    private final List<String> ring;

    JobAuditor(FabricTree tree, StoredJob job, List<NodeRanks> nodes) {
        this.tree = tree;
        this.job = job;
        this.nodes = nodes;
        ring = nodes.stream().map(NodeRanks::node).toList();
    }

    FabricAudit audit() {
        List<FabricAudit.Leaf> leaves = leaves();
        List<String> unknown =
                ring.stream().filter(node -> tree.place(node) == null).toList();
        boolean whole =
                !job.sizeUnknown() && nodes.stream().mapToLong(NodeRanks::count).sum() == job.size();
        if (!whole || leaves.isEmpty()) {
            return new FabricAudit(null, null, null, leaves, unknown, List.of());
        }
        List<String> best = NodeOrder.of(tree, ring, 1);
        Crossings between = new Crossings(tree.crossings(ring), tree.crossings(best));
        Crossings domains = new Crossings(tree.domainCrossings(ring), tree.domainCrossings(best));
        boolean anyDomain = ring.stream().map(tree::place).anyMatch(place -> place != null && place.domain() != null);
        boolean scattered = between.actual() > between.fewest() || domains.actual() > domains.fewest();
        String command = scattered ? command() : null;
        return new FabricAudit(
                between,
                anyDomain ? domains : null,
                command,
                leaves,
                unknown,
                command == null ? List.of() : List.of(finding(between, domains, command)));
    }

    private List<FabricAudit.Leaf> leaves() {
        Map<SwitchGroup, List<FabricAudit.Member>> members =
                new TreeMap<>(Comparator.comparingInt(SwitchGroup::position));
        int position = 0;
        for (NodeRanks node : nodes) {
            FabricTree.Place place = tree.place(node.node());
            if (place != null) {
                members.computeIfAbsent(place.leaf(), _ -> new ArrayList<>())
                        .add(new FabricAudit.Member(node.node(), position++, node.first(), place.domain()));
            }
        }
        List<FabricAudit.Leaf> leaves = new ArrayList<>();
        members.forEach((leaf, own) -> leaves.add(new FabricAudit.Leaf(leaf.name(), nameOf(leaf.parent()), own)));
        return leaves;
    }

    private static @Nullable String nameOf(@Nullable SwitchGroup group) {
        return group == null ? null : group.name();
    }

    private Finding finding(Crossings between, Crossings domains, String command) {
        List<String> counts = new ArrayList<>();
        if (domains.actual() > domains.fewest()) {
            counts.add(describe(domains, "NVLink domains"));
        }
        if (between.actual() > between.fewest()) {
            counts.add(describe(between, "leaf switches"));
        }
        return Finding.warning(
                        "ranks-scattered",
                        "In rank order, the " + ring.size() + " nodes cross " + String.join(", and ", counts)
                                + ". To launch them in order: " + command)
                .during(job.startedAt(), null);
    }

    private static String describe(Crossings crossings, String what) {
        return "between " + what + " " + crossings.actual() + " times, where " + crossings.fewest() + " would do";
    }

    /** In Slurm's next allocation the nodes will be others, so there it names none. */
    private String command() {
        boolean even = nodes.stream().mapToInt(NodeRanks::count).distinct().count() == 1;
        String ranks = even ? " --ranks-per-node " + nodes.getFirst().count() : " --format hostfile";
        if ("slurm".equals(job.launcher())) {
            return "gpuplace order" + ranks + " >hosts && SLURM_HOSTFILE=hosts srun -m arbitrary ...";
        }
        // A user may have sent any text as a node's name, and an administrator may paste this into a shell.
        String hosts = ring.stream().allMatch(NodeNames::isHostName) ? HostRanges.of(ring) : "";
        String order = "gpuplace order --nodes "
                + (hosts.isEmpty() || hosts.length() > MAX_HOST_LIST ? "HOSTLIST" : "'" + hosts + "'");
        return switch (String.valueOf(job.launcher())) {
            case "openmpi" -> order + ranks + " >hosts && mpirun --hostfile hosts --map-by seq ...";
            case "hydra" -> order + ranks + " >hosts && mpiexec -f hosts -launcher ssh ...";
            default -> order;
        };
    }
}
