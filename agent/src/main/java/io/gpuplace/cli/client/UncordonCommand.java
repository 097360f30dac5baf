package io.gpuplace.cli.client;

import io.gpuplace.api.CoordinatorClient;
import io.gpuplace.api.CoordinatorException;
import io.gpuplace.api.Cordon;
import io.gpuplace.api.Gpu;
import io.gpuplace.base.Text;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
        name = "uncordon",
        description = "Lets ranks on a GPU again, and clears its hardware Xids and failed checks.",
        footer = {"", "Example:", "  gpuplace uncordon GPU-5f3a90c1"})
final class UncordonCommand extends ClientCommand {
    @Parameters(paramLabel = "UUID", description = "The GPU's UUID, or its first 12 characters or more.")
    private String uuid = "";

    @Override
    int ask(CoordinatorClient client) throws CoordinatorException {
        String whole = client.gpu(required("UUID", uuid)).uuid();
        client.uncordon(whole);
        Gpu gpu = client.gpu(whole);
        Cordon parent = gpu.cordon();
        print(
                gpu,
                () -> Text.printable("Uncordoned " + whole + "."
                        + (parent == null ? "" : " Its GPU " + parent.uuid() + " is still cordoned.")));
        return 0;
    }
}
