package io.gpuplace.cli.client;

import io.gpuplace.api.CoordinatorClient;
import io.gpuplace.api.CoordinatorException;
import io.gpuplace.api.Json;
import io.gpuplace.api.Login;
import io.gpuplace.base.Refusal;
import io.gpuplace.base.Text;
import io.gpuplace.base.settings.Settings;
import io.gpuplace.cli.SettingSet;
import io.gpuplace.cli.SettingsCommand;
import io.gpuplace.cli.output.Console;
import java.net.URI;
import java.time.Instant;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "login",
        description = "Prints a token that reads, or a link that signs the page in. MUNGE says who you are.",
        footer = {
            "",
            "The other commands log in by themselves. The coordinator must run with --munge.",
            "",
            "Examples:",
            "  gpuplace login --link",
            "  token=$(gpuplace login)"
        })
final class LoginCommand extends SettingsCommand {
    @Option(names = "--link", description = "Print a link to the page instead. It works once, within 5 minutes.")
    private boolean link;

    @Option(names = "--json", description = "Print one JSON document.")
    private boolean json;

    record Document(
            @Nullable String user,
            @Nullable String token,
            @Nullable String link,
            Instant expiresAt) {}

    LoginCommand() {
        super(SettingSet.CLIENT);
    }

    @Override
    protected int run(Settings settings) {
        URI address = ClientCommand.address(settings);
        try (CoordinatorClient client = ClientCommand.client(settings, () -> null)) {
            Login login = new MungeLogin(settings, client, null)
                    .logIn(link)
                    .orElseThrow(
                            () -> Refusal.badInput(
                                    "the coordinator at " + address
                                            + " takes no logins: it runs without --munge. If it asks for a token, its administrator makes one."));
            String url = link ? address.toString().replaceFirst("/*$", "/#/sign-in?code=") + login.code() : null;
            Console.print(
                    json
                            ? Json.writeIndented(new Document(login.user(), login.token(), url, login.expiresAt()))
                            : Text.printable(String.valueOf(link ? url : login.token())));
            return 0;
        } catch (CoordinatorException failure) {
            throw ClientCommand.refusal(failure);
        }
    }
}
