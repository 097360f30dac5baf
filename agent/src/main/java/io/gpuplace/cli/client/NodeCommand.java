package io.gpuplace.cli.client;

import io.gpuplace.api.CoordinatorClient;
import io.gpuplace.api.CoordinatorException;
import io.gpuplace.api.Node;
import io.gpuplace.base.Text;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "node",
        description = "Shows a node's GPUs, ranks and findings.",
        footer = {"", "Examples:", "  gpuplace node n17", "  gpuplace node n17 --remove"})
final class NodeCommand extends ClientCommand {
    @Parameters(paramLabel = "NAME", description = "The node, as 'gpuplace nodes' lists it.")
    private String name = "";

    @Option(names = "--remove", description = "Forget a node that has left the cluster. Its jobs stay in the history.")
    private boolean remove;

    @Override
    int ask(CoordinatorClient client) throws CoordinatorException {
        if (remove) {
            client.removeNode(required("NAME", name));
            print(
                    Map.of("removed", name),
                    () -> Text.printable("Removed " + name + ". It comes back if it reports again."));
        } else {
            Node node = client.node(required("NAME", name));
            print(node, () -> NodeText.node(node));
        }
        return 0;
    }
}
