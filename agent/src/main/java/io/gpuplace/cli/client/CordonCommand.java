package io.gpuplace.cli.client;

import io.gpuplace.api.CoordinatorClient;
import io.gpuplace.api.CoordinatorException;
import io.gpuplace.api.Cordon;
import io.gpuplace.api.Json;
import io.gpuplace.base.Text;
import io.gpuplace.cli.output.Console;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "cordon",
        description = "Keeps new ranks off GPUs, or off whole nodes. Those that run there go on.",
        footer = {
            "",
            "Under Slurm, a cordon drains its node if the site has installed share/slurm/health-check.",
            "Otherwise a scheduler still grants the GPU, and 'gpuplace run' or the task prolog tells the job's owner.",
            "",
            "Examples:",
            "  gpuplace cordon n2:3 --reason 'fan to be replaced'",
            "  gpuplace cordon 'n[01-04]' GPU-5f3a90c1"
        })
final class CordonCommand extends ClientCommand {
    @Parameters(index = "0", paramLabel = "GPUS", description = GpuNames.SEVERAL)
    private String first = "";

    @Parameters(index = "1..*", paramLabel = "MORE", description = "Any number of further ones.")
    private List<String> more = new ArrayList<>();

    @Option(
            names = "--reason",
            paramLabel = "TEXT",
            description = "Shown to whoever meets the cordon, after any earlier ones.")
    private @Nullable String reason;

    @Override
    int ask(CoordinatorClient client) throws CoordinatorException {
        List<String> operands = Stream.concat(Stream.of(first), more.stream()).toList();
        List<GpuNames.Named> gpus = GpuNames.resolve(client, operands);
        List<Cordon> cordons = new ArrayList<>();
        for (GpuNames.Named gpu : gpus) {
            cordons.add(client.cordon(gpu.uuid(), reason));
            // At once, so that a failure further on leaves no doubt about what was done.
            if (!json) {
                Console.print(Text.printable("Cordoned " + gpu.label() + ". "
                        + (gpu.node() == null
                                ? "No agent reports it, so no planner knows of this yet."
                                : gpu.node() + " learns of it with its next report.")));
            }
        }
        if (json) {
            Console.print(Json.writeIndented(GpuNames.document(operands, gpus, cordons)));
        }
        return 0;
    }
}
