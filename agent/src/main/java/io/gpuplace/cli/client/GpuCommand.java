package io.gpuplace.cli.client;

import io.gpuplace.api.CoordinatorClient;
import io.gpuplace.api.CoordinatorException;
import io.gpuplace.api.Gpu;
import io.gpuplace.api.GpuHistory;
import io.gpuplace.cli.TimeOption;
import java.time.Instant;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "gpu",
        description = "Shows who is on a GPU, or who was.",
        footer = {"", "Examples:", "  gpuplace gpu n2:3", "  gpuplace gpu GPU-5f3a90c1 --since 12h"})
final class GpuCommand extends ClientCommand {
    @Parameters(paramLabel = "UUID", description = GpuNames.ONE)
    private String uuid = "";

    @Option(
            names = "--since",
            paramLabel = "D",
            description = "Show its ranks, findings and Xids of this long, such as 12h or 7d.")
    private @Nullable String since;

    @Override
    int ask(CoordinatorClient client) throws CoordinatorException {
        Instant from = since == null ? null : TimeOption.since("--since", since);
        Gpu gpu = client.gpu(GpuNames.one(client, uuid));
        GpuHistory history = from == null ? null : client.history(gpu.uuid(), from, null);
        print(history == null ? gpu : history, () -> NodeText.gpu(gpu, history));
        return 0;
    }
}
