import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;

/** picocli's model of every command. The agent's and the coordinator's jars must be on the class path. */
final class CommandTree {
    private CommandTree() {}

    /** The root and all commands below it that are not hidden, parents first. */
    static List<CommandSpec> all() throws ReflectiveOperationException {
        // The product has no use for a way in, so it offers none.
        Method tree = Class.forName("io.gpuplace.cli.Commands").getDeclaredMethod("tree", String.class);
        tree.setAccessible(true);
        CommandSpec root = ((CommandLine) tree.invoke(null, "")).getCommandSpec();

        // The agent only lists this command. Its options are the coordinator's own.
        root.removeSubcommand("coordinator");
        CommandLine coordinator = new CommandLine(Class.forName("io.gpuplace.coordinator.Main"));
        coordinator.getCommandSpec().name("coordinator");
        root.addSubcommand("coordinator", coordinator);

        // picocli's own command calls itself "generate-completion".
        root.subcommands().get("completion").getCommandSpec().name("completion");

        List<CommandSpec> commands = new ArrayList<>();
        collect(root, commands);
        return commands;
    }

    static List<CommandSpec> below(CommandSpec command) {
        return command.subcommands().values().stream()
                .map(CommandLine::getCommandSpec)
                .filter(child -> !child.usageMessage().hidden())
                .distinct()
                .toList();
    }

    private static void collect(CommandSpec command, List<CommandSpec> commands) {
        commands.add(command);
        below(command).forEach(child -> collect(child, commands));
    }
}
