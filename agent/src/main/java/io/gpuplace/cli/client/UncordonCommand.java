package io.gpuplace.cli.client;

import io.gpuplace.api.CoordinatorClient;
import io.gpuplace.api.CoordinatorException;
import io.gpuplace.api.Cordon;
import io.gpuplace.api.Gpu;
import io.gpuplace.api.Json;
import io.gpuplace.base.Text;
import io.gpuplace.cli.output.Console;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
        name = "uncordon",
        description = "Lets ranks on GPUs again, and clears their hardware Xids and failed checks.",
        footer = {"", "Examples:", "  gpuplace uncordon n2:3", "  gpuplace uncordon 'n[01-04]'"})
final class UncordonCommand extends ClientCommand {
    @Parameters(index = "0", paramLabel = "GPUS", description = GpuNames.SEVERAL)
    private String first = "";

    @Parameters(index = "1..*", paramLabel = "MORE", description = "Any number of further ones.")
    private List<String> more = new ArrayList<>();

    @Override
    int ask(CoordinatorClient client) throws CoordinatorException {
        List<String> operands = Stream.concat(Stream.of(first), more.stream()).toList();
        List<GpuNames.Named> gpus = GpuNames.resolve(client, operands);
        List<Gpu> results = new ArrayList<>();
        for (GpuNames.Named gpu : gpus) {
            client.uncordon(gpu.uuid());
            results.add(client.gpu(gpu.uuid()));
            Cordon parent = results.getLast().cordon();
            if (!json) {
                Console.print(Text.printable("Uncordoned " + gpu.label() + "."
                        + (parent == null ? "" : " Its GPU " + parent.uuid() + " is still cordoned.")));
            }
        }
        if (json) {
            Console.print(Json.writeIndented(GpuNames.document(operands, gpus, results)));
        }
        return 0;
    }
}
