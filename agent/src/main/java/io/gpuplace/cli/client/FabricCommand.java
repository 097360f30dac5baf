package io.gpuplace.cli.client;

import io.gpuplace.api.CoordinatorClient;
import io.gpuplace.api.CoordinatorException;
import io.gpuplace.api.Fabric;
import io.gpuplace.api.Json;
import io.gpuplace.api.internal.fabric.FabricTree;
import io.gpuplace.base.Refusal;
import io.gpuplace.fabric.FabricFile;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "fabric",
        description = "Shows or sets the coordinator's fabric: which nodes share a switch or an NVLink domain.",
        footer = {
            "",
            "Examples:",
            "  gpuplace fabric --set /etc/slurm/topology.conf",
            "  gpuplace fabric --set <(ibnetdiscover)"
        })
final class FabricCommand extends ClientCommand {
    @Option(names = "--set", paramLabel = "FILE", description = "Replace it with this file's. It takes an admin token.")
    private @Nullable Path file;

    @Option(names = "--remove", description = "Forget it. What the agents report stays.")
    private boolean remove;

    @Override
    int ask(CoordinatorClient client) throws CoordinatorException {
        if (file != null && remove) {
            throw Refusal.badInput("--set and --remove don't go together.");
        }
        if (file != null || remove) {
            Fabric next = file == null ? Fabric.NONE : FabricFile.read(file);
            if (Json.bytes(next).length > Fabric.MAX_BYTES) {
                throw Refusal.badInput("the coordinator takes a fabric of at most " + (Fabric.MAX_BYTES >> 20)
                        + " MiB of JSON. 'gpuplace order --fabric' can still use this one.");
            }
            client.putFabric(next);
        }
        Fabric fabric = client.fabric();
        print(fabric, () -> FabricText.cluster(new FabricTree(fabric)));
        return 0;
    }
}
