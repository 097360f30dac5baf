package io.gpuplace.cli.check;

import java.util.List;

/** The commands of this package, in the order of the help. */
public final class CheckCommands {
    private CheckCommands() {}

    public static List<Object> all() {
        return List.of(new CheckCommand());
    }
}
