package io.gpuplace.fabric;

import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.api.Fabric;
import io.gpuplace.api.internal.fabric.ClosestNodes;
import io.gpuplace.api.internal.fabric.FabricTree;
import io.gpuplace.api.internal.fabric.NodeNames;
import io.gpuplace.api.internal.fabric.NodeOrder;
import io.gpuplace.fuzz.Fuzz;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class FabricFuzzTest {
    private static final List<String> WORDS = List.of(
            "SwitchName=",
            "Switches=",
            "Nodes=",
            "BlockSizes=",
            "Include ",
            "\\\n",
            "[1-3]",
            "core",
            "- ",
            ": ",
            "&a ",
            "*a",
            "---\n",
            "{",
            "[",
            "\"S-",
            "' - '",
            "[ext 1]",
            "nvidia.com/gpu.clique=");

    @ParameterizedTest
    @MethodSource("io.gpuplace.fabric.FabricFileTest#own")
    void whatIsReadCanBeOrdered(Path sample) throws Exception {
        Fuzz.run(300, List.of(Files.readString(sample)), WORDS, text -> {
            Fabric fabric = FabricFile.parse(text);
            FabricTree tree = new FabricTree(fabric);
            List<String> nodes = tree.nodes().stream().limit(1000).toList();

            assertThat(fabric.switches().stream().map(Fabric.Switch::name)).doesNotHaveDuplicates();
            assertThat(fabric.switches()).allMatch(each -> each.level() >= 0 && each.level() <= Fabric.MAX_LEVEL);
            assertThat(nodes).allMatch(NodeNames::isHostName);
            assertThat(NodeOrder.of(tree, nodes, 3).stream()
                            .sorted(NodeNames::compare)
                            .toList())
                    .isEqualTo(nodes);
            if (nodes.size() > 3) {
                assertThat(new HashSet<>(ClosestNodes.of(tree, nodes, 3, 2))).hasSize(3);
            }
        });
    }
}
