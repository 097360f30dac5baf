package io.gpuplace.fabric;

import io.gpuplace.api.Fabric;
import io.gpuplace.api.internal.TextFile;
import io.gpuplace.base.Refusal;
import io.gpuplace.base.Text;
import java.io.IOException;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;

/** Reads a fabric, in whichever format its first telling line shows. */
public final class FabricFile {
    private static final int MAX_BYTES = 64 << 20;

    private static final Pattern SLURM = Pattern.compile(
            "(SwitchName|BlockName|BlockSizes|AggregatedBlock|RingName)\\s*=|Include\\s", Pattern.CASE_INSENSITIVE);
    private static final Pattern INFINIBAND = Pattern.compile("(Switch|Ca|Rt)\\s+\\d+\\s+\"|(SW|CA|RT)\\s+\\d+\\s");
    private static final Pattern JSON = Pattern.compile("\\{|\\[\\s*(\\{|$)");
    private static final Pattern YAML = Pattern.compile("-(\\s|$)|(apiVersion|items|kind|metadata):");
    private static final Pattern LABEL_TABLE = Pattern.compile("NAME\\s.*\\sLABELS$");

    private FabricFile() {}

    /** @throws Refusal that names the file, and the line if one is at fault */
    public static Fabric read(Path file) {
        try {
            return parse(text(file), included -> {
                try {
                    return text(file.resolveSibling(included));
                } catch (InvalidPathException _) {
                    throw Refusal.badInput("that is no file's name.");
                }
            });
        } catch (Refusal refusal) {
            throw refusal.at(Text.printable(file.toString()));
        }
    }

    /** Reads a program's output, which can include no file. */
    public static Fabric parse(String text) {
        return parse(text, _ -> {
            throw Refusal.badInput("only a file can include another.");
        });
    }

    private static Fabric parse(String text, UnaryOperator<String> includes) {
        Fabric fabric = text.lines()
                .map(line -> formatOf(line.strip()))
                .filter(format -> format != Format.UNKNOWN)
                .findFirst()
                .orElse(Format.UNKNOWN)
                .read(text, includes);
        boolean noSwitchHasANode = fabric.switches().stream()
                .allMatch(each -> each.nodes().isEmpty() && each.adapters().isEmpty());
        if (noSwitchHasANode && fabric.domains().isEmpty()) {
            throw Refusal.badInput("it puts no node under a switch, in a block or in an NVLink domain.");
        }
        return fabric;
    }

    private static Format formatOf(String line) {
        if (SLURM.matcher(line).lookingAt()) {
            return Format.SLURM;
        } else if (INFINIBAND.matcher(line).lookingAt()) {
            return Format.INFINIBAND;
        } else if (JSON.matcher(line).lookingAt()) {
            return Format.JSON;
        } else if (YAML.matcher(line).lookingAt()) {
            return Format.YAML;
        }
        return LABEL_TABLE.matcher(line).lookingAt() ? Format.LABEL_TABLE : Format.UNKNOWN;
    }

    private enum Format {
        SLURM,
        INFINIBAND,
        JSON,
        YAML,
        LABEL_TABLE,
        UNKNOWN;

        Fabric read(String text, UnaryOperator<String> includes) {
            return switch (this) {
                case SLURM -> TopologyConfReader.read(text, includes);
                case INFINIBAND -> IbnetdiscoverReader.read(text);
                case JSON -> readDocument(Element.ofJson(text, NodeLabelReader.UNUSED));
                case YAML -> readDocument(Element.ofYaml(text, NodeLabelReader.UNUSED));
                case LABEL_TABLE -> NodeLabelReader.readTable(text);
                case UNKNOWN ->
                    throw Refusal.badInput("no line of it describes a fabric. Give Slurm's topology.conf or"
                            + " topology.yaml, or the output of 'scontrol show topology', 'ibnetdiscover' or"
                            + " 'kubectl get nodes --show-labels'.");
            };
        }
    }

    private static Fabric readDocument(Element root) {
        return root.fields().isEmpty() ? TopologyYamlReader.read(root) : NodeLabelReader.read(root);
    }

    private static String text(Path file) {
        try {
            // Text that was copied from a web page has no-break spaces, which would become part of a name.
            return TextFile.read(file, MAX_BYTES).replace('\u00a0', ' ');
        } catch (IOException failure) {
            throw Refusal.badInput("can't be read: " + Text.printable(Refusal.reason(failure)) + ".");
        }
    }
}
