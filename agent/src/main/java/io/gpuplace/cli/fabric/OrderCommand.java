package io.gpuplace.cli.fabric;

import io.gpuplace.api.Fabric;
import io.gpuplace.api.Json;
import io.gpuplace.api.Limits;
import io.gpuplace.api.internal.fabric.ClosestNodes;
import io.gpuplace.api.internal.fabric.FabricTree;
import io.gpuplace.api.internal.fabric.NodeNames;
import io.gpuplace.api.internal.fabric.NodeOrder;
import io.gpuplace.base.ExitStatus;
import io.gpuplace.base.Refusal;
import io.gpuplace.base.Text;
import io.gpuplace.base.settings.Setting;
import io.gpuplace.base.settings.Settings;
import io.gpuplace.cli.SettingSet;
import io.gpuplace.cli.SettingsCommand;
import io.gpuplace.cli.client.FabricLookup;
import io.gpuplace.cli.output.Console;
import io.gpuplace.job.AllocatedNodes;
import io.gpuplace.job.HostList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "order",
        description = "Orders nodes along the fabric, so that neighbouring ranks share a switch.",
        footer = {
            "",
            "Examples:",
            "  gpuplace order --ranks-per-node 8 >hosts && SLURM_HOSTFILE=hosts srun -m arbitrary ./train",
            "  gpuplace order --fabric ibnetdiscover.txt --nodes 'gpu[001-064]' --count 32 --group 4"
        })
public final class OrderCommand extends SettingsCommand {
    @Option(
            names = "--nodes",
            paramLabel = "HOSTLIST",
            description = "Such as gpu[01-16] (those of the allocation; outside one, all of the fabric's).")
    private @Nullable String nodes;

    @Option(
            names = "--group",
            paramLabel = "N",
            description = "Keep as many runs of N nodes as can be under one leaf or in one NVLink domain.")
    private int group = 1;

    @Option(names = "--count", paramLabel = "N", description = "Pick the closest N nodes, and leave out sick ones.")
    private @Nullable Integer count;

    @Option(
            names = "--ranks-per-node",
            paramLabel = "N",
            description = "Each node's lines in a hostfile (the allocation's tasks, or 1).")
    private @Nullable Integer ranksPerNode;

    @Option(
            names = "--format",
            paramLabel = "hosts|hostfile",
            description = "A line for each node, or for each rank (hostfile with --ranks-per-node, else hosts).")
    private @Nullable String format;

    @Option(names = "--json", description = "Print JSON.")
    private boolean json;

    public OrderCommand() {
        super(SettingSet.FABRIC, SettingSet.CLIENT);
    }

    @Override
    protected int run(Settings settings) {
        validate();
        Map<String, Integer> allocated = AllocatedNodes.of(settings.environment());
        FabricTree tree = FabricLookup.fabric(settings);
        if (tree.nodes().isEmpty()) {
            throw Refusal.missing(
                    settings.path(Setting.FABRIC).isPresent()
                            ? "the fabric names no host. Its adapters need descriptions, or agents that report them."
                            : "no fabric is known, from a coordinator or from Slurm. Pass --fabric FILE.");
        }
        List<String> given = given(allocated, tree);
        OrderReport report = count == null
                ? OrderReport.of(tree, given, NodeOrder.of(tree, given, group), group, null)
                : pick(settings, tree, given, count);
        if (json) {
            Console.print(Json.writeIndented(report));
        } else {
            Console.print(lines(report.nodes(), allocated));
            explain(report);
        }
        return ExitStatus.DONE.code();
    }

    private void validate() {
        requireNumber("--group", group);
        requireNumber("--count", count);
        requireNumber("--ranks-per-node", ranksPerNode);
        if (format != null && !List.of("hosts", "hostfile").contains(format)) {
            throw Refusal.invalid("--format", format, "hosts or hostfile");
        }
    }

    private static void requireNumber(String option, @Nullable Integer value) {
        if (value != null && (value < 1 || value > Limits.RANKS)) {
            throw Refusal.invalid(option, value.toString(), "a number from 1 to " + Limits.RANKS);
        }
    }

    private List<String> given(Map<String, Integer> allocated, FabricTree tree) {
        if (nodes == null && allocated.isEmpty()) {
            return tree.nodes();
        }
        // White space too, for what a command such as sinfo prints one to a line.
        Set<String> names = nodes == null
                ? allocated.keySet()
                : new LinkedHashSet<>(HostList.expand(nodes.replaceAll("\\s+", ",")));
        if (names.isEmpty() || names.size() > Fabric.MAX_ENTRIES) {
            throw Refusal.badInput("give from 1 to " + Fabric.MAX_ENTRIES + " nodes, not " + names.size() + ".");
        }
        for (String name : names) {
            if (!NodeNames.isHostName(name)) {
                throw Refusal.badInput(Text.quote(name) + " is not a host name.");
            }
        }
        return List.copyOf(names);
    }

    private OrderReport pick(Settings settings, FabricTree tree, List<String> given, int wanted) {
        if (settings.text(Setting.COORDINATOR).isEmpty() && !json) {
            Console.printErr("no coordinator is named, so no node is known to be sick.");
        }
        List<OrderReport.LeftOut> sick =
                SickNodes.among(given, FabricLookup.nodes(settings).orElse(List.of()), wanted);
        Set<String> usable = new LinkedHashSet<>(given);
        sick.forEach(each -> usable.remove(each.node()));
        if (usable.size() < wanted) {
            throw Refusal.unplaceable("--count is " + wanted + ", but there are only " + usable.size()
                    + (sick.isEmpty() ? " to pick from." : " without " + describe(sick) + "."));
        }
        List<String> candidates = List.copyOf(usable);
        return OrderReport.of(
                tree, candidates.subList(0, wanted), ClosestNodes.of(tree, candidates, wanted, group), group, sick);
    }

    private String lines(List<String> order, Map<String, Integer> allocated) {
        if (format == null ? ranksPerNode == null : format.equals("hosts")) {
            return String.join("\n", order);
        }
        List<String> lines = order.stream()
                .flatMap(node ->
                        Collections.nCopies(ranksPerNode == null ? allocated.getOrDefault(node, 1) : ranksPerNode, node)
                                .stream())
                .limit(Limits.RANKS + 1L)
                .toList();
        if (lines.size() > Limits.RANKS) {
            throw Refusal.badInput("the hostfile would have more than " + Limits.RANKS + " ranks.");
        }
        return String.join("\n", lines);
    }

    private void explain(OrderReport report) {
        if (report.leftOut() != null && !report.leftOut().isEmpty()) {
            Console.printErr("left out " + describe(report.leftOut()) + ".");
        }
        if (!report.unknown().isEmpty()) {
            Console.warn("not in the fabric, and so put last and not counted: " + Text.firstFew(report.unknown(), ", ")
                    + ".");
        }
        Console.printErr(report.summary(group));
    }

    private static String describe(List<OrderReport.LeftOut> sick) {
        return Text.firstFew(
                sick.stream()
                        .map(each -> each.node() + " (" + each.reason() + ")")
                        .toList(),
                ", ");
    }
}
