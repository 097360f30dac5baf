package io.gpuplace.cli;

import io.gpuplace.api.internal.Spelling;
import io.gpuplace.base.ExitStatus;
import io.gpuplace.base.Refusal;
import io.gpuplace.cli.check.CheckCommand;
import io.gpuplace.cli.client.ClientCommands;
import io.gpuplace.cli.fabric.OrderCommand;
import java.util.ArrayList;
import java.util.List;
import picocli.AutoComplete;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;

/** The tree of commands. */
@Command(
        name = "gpuplace",
        description = "Gives every rank of a parallel job its own GPU, with the nearest cores and NIC.",
        synopsisSubcommandLabel = "COMMAND",
        footer = {
            "",
            "Examples:",
            "  mpirun -np 8 gpuplace map",
            "  mpirun -np 8 gpuplace run -- ./app",
            "  gpuplace plan --ranks 4 --explain",
            "",
            "Exit status: 0 done, 1 a check or the health failed, 2 bad usage or input,",
            "3 can't be placed, 4 a driver, MPI or the coordinator is missing."
        })
final class Commands {
    private static final int HELP_WIDTH = 110;

    private Commands() {}

    /** The launcher script starts this one itself, in a JVM of its own. It is here for the list of commands. */
    @Command(name = "coordinator", description = "Runs the service that keeps and serves the map.")
    private static final class Coordinator {}

    static int execute(List<String> arguments) {
        CommandLine root = tree(arguments.isEmpty() ? "" : arguments.getFirst());
        if (arguments.isEmpty()) {
            root.usage(System.err);
            return ExitStatus.BAD_INPUT.code();
        }
        try {
            CommandLine.ParseResult parsed = root.parseArgs(arguments.toArray(String[]::new));
            return new CommandLine.RunLast().execute(parsed);
        } catch (ParameterException misuse) {
            throw refusal(misuse);
        } catch (CommandLine.ExecutionException failure) {
            throw failure.getCause() instanceof RuntimeException cause ? cause : failure;
        }
    }

    /** With just the command of that name if there is one, since each costs time to describe; else with all. */
    private static CommandLine tree(String wanted) {
        List<Object> commands = new ArrayList<>(List.of(
                new MapCommand(),
                new RunCommand(),
                new PsCommand(),
                new PlanCommand(),
                new OrderCommand(),
                new TopoCommand(),
                new WhyCommand(),
                new HookCommand(),
                new PublishCommand(),
                new CheckCommand(),
                new AgentCommand(),
                new Coordinator()));
        commands.addAll(ClientCommands.all());
        commands.add(new DoctorCommand());
        List<Object> named = commands.stream()
                .filter(command ->
                        command.getClass().getAnnotation(Command.class).name().equals(wanted))
                .toList();

        CommandLine root = new CommandLine(new Commands());
        String version = Commands.class.getPackage().getImplementationVersion();
        root.getCommandSpec().version("gpuplace " + version).mixinStandardHelpOptions(true);
        for (Object command : named.isEmpty() ? commands : named) {
            root.addSubcommand(describe(new CommandLine(command)));
        }
        CommandLine completion = new CommandLine(new AutoComplete.GenerateCompletion());
        root.addSubcommand(completion.setCommandName("completion"));
        completion
                .getCommandSpec()
                .usageMessage()
                .description("Prints completion for bash or zsh: source <(gpuplace completion)");
        return root.setExpandAtFiles(false).setUsageHelpWidth(HELP_WIDTH).setUsageHelpLongOptionsMaxWidth(32);
    }

    private static CommandLine describe(CommandLine command) {
        CommandSpec spec = command.getCommandSpec();
        if (spec.userObject() instanceof SettingsCommand settings) {
            settings.addOptionsTo(spec);
        }
        if (spec.findOption("--help") == null) {
            spec.addOption(OptionSpec.builder("-h", "--help")
                    .usageHelp(true)
                    .description("Show this help.")
                    .build());
        }
        spec.usageMessage().abbreviateSynopsis(true).sortOptions(false);
        command.getSubcommands().values().forEach(Commands::describe);
        return command;
    }

    private static Refusal refusal(ParameterException misuse) {
        CommandSpec spec = misuse.getCommandLine().getCommandSpec();
        String hint = "";
        if (misuse instanceof UnmatchedArgumentException unmatched
                && !unmatched.getUnmatched().isEmpty()) {
            List<String> known = new ArrayList<>(spec.optionsMap().keySet());
            known.addAll(spec.subcommands().keySet());
            hint = Spelling.didYouMean(unmatched.getUnmatched().getFirst(), known)
                    .map(" "::concat)
                    .orElse("");
        }
        return Refusal.badInput(misuse.getMessage() + "." + hint + " See '" + spec.qualifiedName() + " --help'.");
    }
}
