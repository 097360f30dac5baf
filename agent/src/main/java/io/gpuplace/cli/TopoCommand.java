package io.gpuplace.cli;

import io.gpuplace.api.Json;
import io.gpuplace.base.ExitStatus;
import io.gpuplace.base.Refusal;
import io.gpuplace.base.settings.Settings;
import io.gpuplace.cli.output.Console;
import io.gpuplace.cli.output.MachineDocument;
import io.gpuplace.cli.output.MachineText;
import io.gpuplace.machine.Machine;
import io.gpuplace.placement.claim.HealthFile;
import io.gpuplace.plan.ComputeFabric;
import io.gpuplace.plan.NicFilter;
import io.gpuplace.system.node.LocalNode;
import io.gpuplace.system.node.Nodes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "topo",
        description = "Draws this node: its GPUs, cores and NICs, and the links between the GPUs.",
        footer = {"", "Examples:", "  gpuplace topo", "  gpuplace topo --save node.xml"})
final class TopoCommand extends SettingsCommand {
    @Option(
            names = "--save",
            paramLabel = "FILE",
            description = "Also record the node, for --simulate and for bug reports.")
    private @Nullable Path save;

    @Option(names = "--json", description = "Print JSON.")
    private boolean json;

    TopoCommand() {
        super(SettingSet.TOPO);
    }

    @Override
    protected int run(Settings settings) {
        try (LocalNode node = Nodes.open(settings)) {
            Machine machine = node.machine();
            ComputeFabric fabric =
                    ComputeFabric.of(machine, NicFilter.of(settings).avoiding(HealthFile.faultyNics(node)));
            if (save != null) {
                write(save, node.export());
            }
            Console.print(
                    json
                            ? Json.writeIndented(MachineDocument.of(
                                    node.name(), node.isSimulated(), machine, fabric, node.findings()))
                            : MachineText.of(node.name(), node.isSimulated(), machine, fabric, node.findings()));
        }
        return ExitStatus.DONE.code();
    }

    private static void write(Path file, String xml) {
        try {
            Files.writeString(file, xml);
        } catch (IOException failure) {
            throw Refusal.badInput("can't write " + file + ": " + Refusal.reason(failure) + ".");
        }
    }
}
