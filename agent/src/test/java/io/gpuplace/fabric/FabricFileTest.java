package io.gpuplace.fabric;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.gpuplace.api.Fabric;
import io.gpuplace.api.internal.fabric.FabricTree;
import io.gpuplace.api.internal.fabric.NodeOrder;
import io.gpuplace.api.internal.fabric.SwitchGroup;
import io.gpuplace.base.Refusal;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Our own files all describe one fabric of eight nodes. GPUPLACE_FABRIC_CORPUS names a folder of real ones. */
class FabricFileTest {
    private static final Path OWN = Path.of("src/test/fabrics");

    /** Nodes, leaf groups, and crossings in the order of the names, as counted from the recordings by other means. */
    private static final Map<String, List<Integer>> RECORDED = Map.of(
            "azure-block.topology.conf",
            List.of(72, 4, 72),
            "azure-tree.topology.conf",
            List.of(16, 5, 12),
            "curc.topology.conf",
            List.of(1368, 77, 103),
            "dgx-ndr.ibnetdiscover",
            List.of(121, 9, 9),
            "exporter-ports.ibnetdiscover",
            List.of(3, 2, 2),
            "plafrim.ibnetdiscover",
            List.of(125, 7, 15),
            "superbench-hdr.ibnetdiscover",
            List.of(10, 5, 5),
            "tara.topology.conf",
            List.of(10, 4, 4));

    @TempDir
    Path folder;

    static List<Path> own() throws IOException {
        return filesIn(OWN);
    }

    static List<Path> all() throws IOException {
        List<Path> all = new ArrayList<>(own());
        String corpus = System.getenv().getOrDefault("GPUPLACE_FABRIC_CORPUS", "");
        all.addAll(corpus.isEmpty() ? List.of() : filesIn(Path.of(corpus)));
        return all;
    }

    private static List<Path> filesIn(Path folder) throws IOException {
        try (Stream<Path> files = Files.list(folder)) {
            List<Path> sorted = files.sorted().toList();
            assertThat(sorted).as("the fabrics in " + folder).isNotEmpty();
            return sorted;
        }
    }

    private static List<String> order(Fabric fabric) {
        FabricTree tree = new FabricTree(fabric);
        return NodeOrder.of(tree, tree.nodes(), 1);
    }

    private static List<String> path(FabricTree tree, String node) {
        return tree.place(node).leaf().path().stream().map(SwitchGroup::name).toList();
    }

    @ParameterizedTest
    @MethodSource("own")
    void everyFormatGivesTheSameOrder(Path file) {
        Fabric fabric = FabricFile.read(file);

        assertThat(order(fabric)).containsExactly("n1", "n5", "n3", "n7", "n2", "n6", "n4", "n8");
        assertThat(path(new FabricTree(fabric), "n7").getFirst()).isEqualTo("leaf3");
    }

    @ParameterizedTest
    @MethodSource("all")
    void eachLeafGroupIsEnteredOnce(Path file) {
        FabricTree tree = new FabricTree(FabricFile.read(file));
        int leaves = (int) tree.nodes().stream()
                .map(node -> tree.place(node).leaf())
                .distinct()
                .count();
        List<Integer> counts = List.of(tree.nodes().size(), leaves, tree.crossings(tree.nodes()));

        assertThat(tree.crossings(NodeOrder.of(tree, tree.nodes(), 1))).isEqualTo(leaves == 1 ? 0 : leaves);
        assertThat(counts)
                .isEqualTo(
                        file.startsWith(OWN)
                                ? List.of(8, 4, 8)
                                : RECORDED.getOrDefault(file.getFileName().toString(), counts));
    }

    @ParameterizedTest
    @MethodSource("all")
    void aFileThatWindowsSavedReadsTheSame(Path file) throws IOException {
        String text = "\uFEFF" + Files.readString(file).replace("\n", " \r\n");

        assertThat(FabricFile.read(Files.writeString(folder.resolve("saved"), text, StandardCharsets.UTF_16LE)))
                .isEqualTo(FabricFile.read(file));
    }

    @ParameterizedTest
    @MethodSource("own")
    void aFileThatWasCopiedFromAWebPageReadsTheSame(Path file) throws IOException {
        String text = Files.readString(file).replace(' ', '\u00a0');

        assertThat(FabricFile.read(Files.writeString(folder.resolve("copied"), text)))
                .isEqualTo(FabricFile.read(file));
    }

    @Test
    void bothFormsOfIbnetdiscoverAgreeAndKeepAdaptersWithoutAHostForAnAgentToClaim() {
        Fabric fabric = FabricFile.read(OWN.resolve("plain.ibnetdiscover"));
        FabricTree tree = new FabricTree(
                fabric.withReported(List.of(new Fabric.Attachment("n9", null, List.of("0002c90300000901")))));

        assertThat(FabricFile.read(OWN.resolve("ports.ibnetdiscover"))).isEqualTo(fabric);
        assertThat(path(tree, "n9")).containsExactly("leaf1", "rowA", "core");
    }

    @Test
    void aNodesGroupIsItsSetOfLeavesAndOneThatLostARailStaysBesideItsNeighbours() {
        StringBuilder rails = new StringBuilder();
        for (String cable : "n1:a1 n1:a2 n2:b1 n2:b2 n3:a1 n3:a2 n4:b1 n4:b2 n5:a2".split(" ", -1)) {
            rails.append("CA 1 1 0x%x 4x NDR - SW 2 1 0x%s ( '%s HCA-1' - 'Quantum' )\n"
                    .formatted(rails.length(), cable.substring(3), cable.substring(0, 2)));
        }
        Fabric fabric = FabricFile.parse(rails.toString());

        assertThat(order(fabric)).containsExactly("n1", "n3", "n5", "n2", "n4");
        assertThat(path(new FabricTree(fabric), "n1").getFirst())
                .isEqualTo("Quantum 0x00000000000000a1 and Quantum 0x00000000000000a2");
    }

    @Test
    void severalSpinesAreOneParentAndAForestHasSeveralTops() {
        FabricTree tree = new FabricTree(FabricFile.parse("""
                SwitchName=a Nodes=n1
                SwitchName=b Nodes=n3
                SwitchName=island Nodes=n2
                SwitchName=spine1 Switches=a,b
                SwitchName=spine2 Switches=a,b
                """));

        assertThat(path(tree, "n3")).containsExactly("b", "spine1 and spine2");
        assertThat(path(tree, "n2")).containsExactly("island");
        assertThat(NodeOrder.of(tree, tree.nodes(), 1)).containsExactly("n1", "n3", "n2");
    }

    @Test
    void blocksBesideATreeAndCliquesAreNvLinkDomains() {
        assertThat(FabricFile.read(OWN.resolve("topology.yaml")).domains())
                .containsExactly(new Fabric.Domain("nvlink/b1", List.of("n1", "n5")));
        assertThat(FabricFile.read(OWN.resolve("topograph-nodes.yaml")).domains())
                .contains(new Fabric.Domain("c0ffee.2", List.of("n2", "n6")));
    }

    @Test
    void aLabelsValueNeedOnlyDifferFromItsSiblings() {
        String labels = "%s Ready fabric.topograph.run/tier-0=1,fabric.topograph.run/tier-1=%d\n";

        assertThat(order(FabricFile.parse("NAME STATUS LABELS\n" + labels.formatted("n1", 1) + labels.formatted("n2", 2)
                        + labels.formatted("n3", 1))))
                .containsExactly("n1", "n3", "n2");
    }

    @Test
    void followsIncludesAndNamesTheirLines() throws IOException {
        Path main = Files.writeString(folder.resolve("main"), "Include racks\nSwitchName=top Switches=a\n");
        Files.writeString(folder.resolve("racks"), "SwitchName=a Nodes=n1\n");
        assertThat(order(FabricFile.read(main))).containsExactly("n1");

        Files.writeString(folder.resolve("racks"), "\nSwitchName=a Nodes=n[\n");
        assertThatThrownBy(() -> FabricFile.read(main)).hasMessageContaining("main: line 2 of 'racks': 'n['");
        Files.writeString(folder.resolve("racks"), "include main\n");
        assertThatThrownBy(() -> FabricFile.read(main)).hasMessageContaining("includes itself");
        Files.delete(folder.resolve("racks"));
        assertThatThrownBy(() -> FabricFile.read(main)).hasMessageContaining("line 1: 'racks': can't be read");
    }

    /** A semicolon stands for a line break. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            ``                                                     | no line of it describes a fabric
            NodeName=n1 CPUs=8                                     | no line of it describes a fabric
            SwitchName=a                                           | it puts no node under a switch
            #;SwitchName=a Nodes=n[3-1]                            | line 2: 'n[3-1]' is not a list of nodes
            SwitchName=a Nodes=n1;SwitchName=a Nodes=n2            | line 2: 'a' is already defined, in line 1.
            SwitchName=a Nodes=n1;;SwitchName=t Switches=a,b       | line 3: the switch 'b' is not defined.
            SwitchName=a Switches=b;SwitchName=b Switches=a        | line 1: 'a' is below itself.
            SwitchName=a Node=n1                                   | line 1: there is no key 'Node'. Did you mean
            SwitchName=a Nodes=n1 n2                               | line 1: 'n2' is not of the form Key=value.
            SwitchName=a;Nodes=n1                                  | line 2: it has no SwitchName
            SwitchName=a Nodes=$(id)                               | line 1: '$(id)' is not a host name.
            SwitchName=a Nodes=n[1-600000]                         | line 1: the fabric is too large
            BlockName=a Nodes=n1;BlockSizes=2,6                    | line 2: the block size 6 is not 2 times
            RingName=a Nodes=n[1-4]                                | line 1: this is a ring
            - topology: a;  flat: true                             | none of its topologies is a tree
            - topology: a;  tree:;    switches:;    - swich: s     | line 4: 'swich' is none of switch
            - topology: a;  tree: [;- topology: b                  | line 3: this is not valid YAML.
            - topology: &x a;- topology: *x                        | line 2: an alias can't be read
            - topology: a;  topology: b                            | line 2: 'topology' is given twice
            {"items": [;{"metadata": {"name": "n1"}};{}]}          | line 3: this is not valid JSON.
            {"items": [{"metadata": {"name": "n1"}}]}              | no node has a label that names its switches
            NAME AGE LABELS;n1 9d                                  | line 2: '9d' is not a label
            Switch 8 "S-0a" # "s";[1] "H-0b"[1](0c) # "n1";[2] "H- | line 3: '[2] "H-' is not a line of ibnetdiscover's.
            """)
    void aWrongFileNamesItsLine(String text, String message) {
        assertThatThrownBy(() -> FabricFile.parse(text.replace(';', '\n')))
                .isInstanceOf(Refusal.class)
                .hasMessageStartingWith(message);
    }

    @Test
    void refusesAChainOfSwitchesThatIsTooDeepFromEitherEnd() {
        List<String> chain = IntStream.range(1, 20_000)
                .mapToObj(level -> "SwitchName=s" + level + " Switches=s" + (level - 1))
                .collect(Collectors.toCollection(ArrayList::new));
        chain.addFirst("SwitchName=s0 Nodes=n1");

        for (List<String> lines : List.of(chain, chain.reversed())) {
            assertThatThrownBy(() -> FabricFile.parse(String.join("\n", lines)))
                    .hasMessageContaining("more than 15 levels");
        }
        assertThat(order(FabricFile.parse(String.join("\n", chain.subList(0, 16).reversed()))))
                .containsExactly("n1");
    }
}
