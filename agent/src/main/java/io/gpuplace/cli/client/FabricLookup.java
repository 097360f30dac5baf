package io.gpuplace.cli.client;

import io.gpuplace.api.CoordinatorClient;
import io.gpuplace.api.Fabric;
import io.gpuplace.api.NodeSummary;
import io.gpuplace.api.internal.fabric.FabricTree;
import io.gpuplace.base.Refusal;
import io.gpuplace.base.settings.Setting;
import io.gpuplace.base.settings.Settings;
import io.gpuplace.cli.output.Console;
import io.gpuplace.fabric.FabricFile;
import io.gpuplace.job.Scontrol;
import io.gpuplace.placement.PlacementPublisher;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** Finds what is known of the cluster. No job waits for the coordinator, so its failure is only a warning. */
public final class FabricLookup {
    private static final Duration TIMEOUT = Duration.ofSeconds(5);

    private FabricLookup() {}

    /**
     * The file that the settings name, or else the coordinator's fabric, or else Slurm's; and with each, what the agents
     * report. It has no nodes if there is none of these.
     */
    public static FabricTree fabric(Settings settings) {
        Optional<Fabric> named = settings.path(Setting.FABRIC).map(FabricFile::read);
        Fabric served = ask(settings, "the fabric", CoordinatorClient::fabric).orElse(Fabric.NONE);
        boolean isSet = !served.switches().isEmpty() || !served.domains().isEmpty();
        return new FabricTree(
                named.orElseGet(() -> isSet ? served : ofSlurm(settings)).withReported(served.reported()));
    }

    private static Fabric ofSlurm(Settings settings) {
        try {
            String shown = Scontrol.topology(settings.environment());
            return shown.contains("Name=") ? FabricFile.parse(shown) : Fabric.NONE;
        } catch (Refusal refusal) {
            Console.warn("Slurm's topology is not used: " + refusal.getMessage());
            return Fabric.NONE;
        }
    }

    /** Empty if there is no coordinator to tell. */
    public static Optional<List<NodeSummary>> nodes(Settings settings) {
        return ask(
                settings,
                "the nodes' health",
                client -> Pagination.collect(Integer.MAX_VALUE, (limit, cursor) -> client.nodes(null, limit, cursor))
                        .items());
    }

    private static <T> Optional<T> ask(Settings settings, String subject, ClientCommand.Conversation<T> question) {
        if (PlacementPublisher.address(settings).isEmpty()) {
            return Optional.empty();
        }
        try {
            return Optional.of(ClientCommand.withClient(settings, TIMEOUT, question));
        } catch (Refusal failure) {
            Console.warn("going on without the coordinator's word on " + subject + ": " + failure.getMessage());
            return Optional.empty();
        }
    }
}
