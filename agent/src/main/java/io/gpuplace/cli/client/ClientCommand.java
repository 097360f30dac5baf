package io.gpuplace.cli.client;

import io.gpuplace.api.CoordinatorClient;
import io.gpuplace.api.CoordinatorException;
import io.gpuplace.api.Json;
import io.gpuplace.base.Refusal;
import io.gpuplace.base.settings.Settings;
import io.gpuplace.cli.SettingSet;
import io.gpuplace.cli.SettingsCommand;
import io.gpuplace.cli.output.Console;
import io.gpuplace.cli.output.TerminalColours;
import io.gpuplace.placement.PlacementPublisher;
import java.net.URI;
import java.time.Duration;
import java.util.function.Supplier;
import picocli.CommandLine.Option;

/** A command that asks the coordinator, and prints the answer for people or as JSON. */
abstract class ClientCommand extends SettingsCommand {
    private static final Duration TIMEOUT = Duration.ofSeconds(20);

    @Option(names = "--json", description = "Print one JSON document.")
    boolean json;

    ClientCommand() {
        super(SettingSet.CLIENT);
    }

    /** Returns the exit status. */
    abstract int ask(CoordinatorClient client) throws CoordinatorException;

    @Override
    protected int run(Settings settings) {
        return withClient(settings, this::ask);
    }

    interface Conversation<T> {
        T with(CoordinatorClient client) throws CoordinatorException;
    }

    static <T> T withClient(Settings settings, Conversation<T> conversation) {
        URI address = PlacementPublisher.address(settings)
                .orElseThrow(() -> Refusal.missing(
                        "no coordinator is named. Pass --coordinator URL, or set GPUPLACE_COORDINATOR."));
        try (CoordinatorClient client = PlacementPublisher.client(settings, address, TIMEOUT, 2)) {
            return conversation.with(client);
        } catch (CoordinatorException failure) {
            String message = String.valueOf(failure.getMessage());
            throw failure.isTransient() ? Refusal.missing(message) : Refusal.badInput(message);
        }
    }

    final void print(Object document, Supplier<String> text) {
        Console.print(json ? Json.writeIndented(document) : TerminalColours.forOutput(text.get()));
    }

    /** A name that goes into a path. */
    static String required(String label, String value) {
        if (value.isEmpty() || value.contains("/")) {
            throw Refusal.badInput(label + " can't be empty or hold '/'.");
        }
        return value;
    }
}
