package io.gpuplace.cli.client;

import io.gpuplace.api.CoordinatorClient;
import io.gpuplace.api.CoordinatorException;
import io.gpuplace.api.Cordon;
import io.gpuplace.api.Gpu;
import io.gpuplace.base.Text;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "cordon",
        description = "Keeps new ranks off a GPU. Those that run there go on.",
        footer = {"", "Example:", "  gpuplace cordon GPU-5f3a90c1 --reason 'fan to be replaced'"})
final class CordonCommand extends ClientCommand {
    @Parameters(paramLabel = "UUID", description = "The GPU's UUID, or its first 12 characters or more.")
    private String uuid = "";

    @Option(names = "--reason", paramLabel = "TEXT", description = "Shown to whoever meets the cordon.")
    private @Nullable String reason;

    @Override
    int ask(CoordinatorClient client) throws CoordinatorException {
        Gpu gpu = client.gpu(required("UUID", uuid));
        Cordon cordon = client.cordon(gpu.uuid(), reason);
        print(
                cordon,
                () -> Text.printable("Cordoned " + gpu.uuid() + ". "
                        + (gpu.reading() == null
                                ? "No agent reports it, so no planner knows of this yet."
                                : gpu.node() + " learns of it with its next report.")));
        return 0;
    }
}
