package io.gpuplace.cli.client;

import io.gpuplace.api.CoordinatorClient;
import io.gpuplace.api.CoordinatorException;
import io.gpuplace.api.Login;
import io.gpuplace.base.Refusal;
import io.gpuplace.base.Text;
import io.gpuplace.base.settings.Setting;
import io.gpuplace.base.settings.Settings;
import io.gpuplace.system.linux.Programs;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Proves to the coordinator who the user is. The token stays in memory: a new one is cheaper than a file to guard. */
final class MungeLogin {
    private static final Duration TIMEOUT = Duration.ofSeconds(10);
    private static final int LIMIT_BYTES = 4096;
    private static final String ALTERNATIVE = " Use a node of the cluster, or set GPUPLACE_TOKEN.";

    private final Settings settings;
    private final CoordinatorClient client;
    private final @Nullable String uid;
    private @Nullable String token;
    private Instant renewAt = Instant.MAX;

    /**
     * Asks nothing yet.
     *
     * @param client one that sends no token
     * @param uid another user to log in as, which only root can; null for oneself
     */
    MungeLogin(Settings settings, CoordinatorClient client, @Nullable String uid) {
        this.uid = uid;
        this.settings = settings;
        this.client = client;
    }

    /** Empty if the coordinator takes no logins. Release 0.1.0 says so with 401, or with 404 like any other. */
    Optional<Login> logIn(boolean link) throws CoordinatorException {
        Login.Munge munge;
        try {
            munge = client.munge();
        } catch (CoordinatorException failure) {
            if (failure.isTransient()) {
                throw failure;
            }
            return Optional.empty();
        }
        return Optional.of(client.login(credential(munge), link));
    }

    /** Gets a token for {@link #token}, if the coordinator gives them. */
    synchronized void start() throws CoordinatorException {
        Instant now = Instant.now();
        logIn(false).ifPresent(login -> {
            token = login.token();
            renewAt = now.plus(Duration.between(now, login.expiresAt()).dividedBy(2));
        });
    }

    /** Renewed when half of its time is over, for commands such as top. */
    synchronized @Nullable String token() {
        if (Instant.now().isAfter(renewAt)) {
            try {
                start();
            } catch (CoordinatorException | Refusal _) {
                // The old token may still do, and the next request tries again.
            }
        }
        return token;
    }

    private String credential(Login.Munge munge) {
        Path program = Programs.find("munge", settings.environment())
                .orElseThrow(() -> Refusal.missing("can't log in: munge is not in the PATH." + ALTERNATIVE));
        // Slurm trusts the same key. Restricted to the coordinator's user, an overheard credential is no use there.
        var command = new ProcessBuilder(
                program.toString(),
                "--restrict-uid=" + munge.uid(),
                "--string=" + Login.Munge.PAYLOAD_PREFIX + UUID.randomUUID());
        if (uid != null) {
            command.command().add("--uid=" + uid);
        }
        settings.path(Setting.MUNGE_SOCKET)
                .ifPresent(socket -> command.command().addAll(List.of("--socket", socket.toString())));
        String output = new String(
                        Programs.output(command.redirectErrorStream(true), LIMIT_BYTES, TIMEOUT),
                        StandardCharsets.UTF_8)
                .strip();
        if (!output.startsWith("MUNGE:")) {
            throw Refusal.missing("can't log in: " + Text.printable(output) + "." + ALTERNATIVE);
        }
        return output;
    }
}
