package io.gpuplace.cli.client;

import java.util.List;

/** The commands of this package, in the order of the help. */
public final class ClientCommands {
    private ClientCommands() {}

    public static List<Object> all() {
        return List.of(
                new JobsCommand(),
                new JobCommand(),
                new ReportCommand(),
                new UsageCommand(),
                new NodesCommand(),
                new NodeCommand(),
                new GpuCommand(),
                new FabricCommand(),
                new HealthCommand(),
                new FaultsCommand(),
                new TopCommand(),
                new CordonCommand(),
                new UncordonCommand(),
                new LoginCommand(),
                new TokenCommand());
    }
}
