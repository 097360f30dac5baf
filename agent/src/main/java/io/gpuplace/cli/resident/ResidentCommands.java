package io.gpuplace.cli.resident;

import java.util.List;

/** The commands of this package, in the order of the help. */
public final class ResidentCommands {
    private ResidentCommands() {}

    public static List<Object> all() {
        return List.of(new AgentCommand());
    }
}
