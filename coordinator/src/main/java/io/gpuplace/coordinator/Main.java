package io.gpuplace.coordinator;

import com.github.benmanes.caffeine.cache.Ticker;
import io.gpuplace.api.internal.Spelling;
import io.gpuplace.coordinator.kubernetes.NodeMarking;
import io.gpuplace.coordinator.security.AccessSettings;
import io.gpuplace.coordinator.store.Database;
import io.gpuplace.coordinator.store.DatabaseException;
import java.io.IOException;
import java.io.PrintStream;
import java.net.InetAddress;
import java.net.SocketException;
import java.net.UnknownHostException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.core.NestedExceptionUtils;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code gpuplace coordinator}. */
@Command(
        name = "gpuplace coordinator",
        description = "Keeps the map of jobs, ranks and GPUs, and serves it over REST and to Prometheus.",
        sortOptions = false,
        usageHelpWidth = 100,
        footerHeading = "%nEnvironment (each secret also as NAME_FILE):%n",
        footer = {
            "  GPUPLACE_SECRET             Signs tokens. With it, every request needs one.",
            "  GPUPLACE_SECRET_PREVIOUS    A second secret whose tokens still count.",
            "  GPUPLACE_DATABASE           Instead of --database.",
            "  GPUPLACE_DATABASE_USER, GPUPLACE_DATABASE_PASSWORD",
            "  GPUPLACE_COORDINATOR_OPTS   Options for Java, such as -Xmx2g.",
            "",
            "Examples:",
            "  gpuplace coordinator",
            "  GPUPLACE_SECRET_FILE=/etc/gpuplace/secret gpuplace coordinator --bind 0.0.0.0",
            "  gpuplace coordinator --data /var/lib/gpuplace --backup gpuplace-monday.db"
        })
public final class Main {
    private static final int BAD_USAGE = 2;
    private static final int UNAVAILABLE = 4;

    private final Map<String, String> environment;
    private final PrintStream out;
    private final PrintStream err;

    @Option(names = "--port", paramLabel = "PORT", description = "Where to listen (8750); 0 picks a free port.")
    private int port = 8750;

    @Option(names = "--bind", paramLabel = "ADDRESS", description = "The address to listen on (127.0.0.1).")
    private String bind = "127.0.0.1";

    @Mixin
    private final DatabaseOptions databaseOptions = new DatabaseOptions();

    @Option(names = "--tls-cert", paramLabel = "FILE", description = "Serve HTTPS with this PEM certificate chain.")
    private @Nullable Path certificate;

    @Option(names = "--tls-key", paramLabel = "FILE", description = "Its PEM private key.")
    private @Nullable Path key;

    @Mixin
    private final AccessOptions accessOptions = new AccessOptions();

    @Mixin
    private final KubernetesOptions kubernetesOptions = new KubernetesOptions();

    @Option(
            names = "--backup",
            paramLabel = "FILE",
            description = "Copy the SQLite database, even while in use, and exit.")
    private @Nullable Path backup;

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            description = "Show this help.")
    private boolean help;

    /** Also for picocli, which makes one to read its options when the man pages are built. */
    Main() {
        this(System.getenv(), System.out, System.err);
    }

    Main(Map<String, String> environment, PrintStream out, PrintStream err) {
        this.environment = environment;
        this.out = out;
        this.err = err;
    }

    public static void main(String[] arguments) {
        int status = new Main().run(arguments);
        if (status != 0) {
            System.exit(status);
        }
    }

    /** Returns the exit status, or 0 with the service running on threads of its own. */
    int run(String... arguments) {
        var commandLine = new CommandLine(this).setExpandAtFiles(false);
        try {
            commandLine.parseArgs(arguments);
            if (help) {
                commandLine.usage(out);
            } else if (backup != null) {
                databaseOptions.backUp(environment, backup);
                out.println("gpuplace coordinator wrote " + backup);
            } else {
                serve();
            }
            return 0;
        } catch (CommandLine.ParameterException e) {
            Optional<String> hint = e instanceof CommandLine.UnmatchedArgumentException unknown
                    ? Spelling.didYouMean(
                            unknown.getUnmatched().getFirst(),
                            commandLine.getCommandSpec().optionsMap().keySet())
                    : Optional.empty();
            String message = String.valueOf(e.getMessage()).replaceAll("password=[^&']*", "password=...");
            return fail(BAD_USAGE, message + ". " + hint.orElse("See --help."));
        } catch (IllegalArgumentException e) {
            return fail(BAD_USAGE, String.valueOf(e.getMessage()));
        } catch (DatabaseException e) {
            return fail(
                    e.getCause() == null || e.getCause() instanceof IOException ? BAD_USAGE : UNAVAILABLE,
                    String.valueOf(e.getMessage()));
        }
    }

    private void serve() {
        ServerSettings settings = settings();
        NodeMarking marking = kubernetesOptions.marking(environment);
        Database opened = databaseOptions.open(environment, err);
        try {
            out.println("gpuplace coordinator listening on " + new Coordinator(settings, opened, marking).address());
            out.flush();
        } catch (RuntimeException e) {
            opened.close();
            if (DatabaseException.driverErrorIn(e) != null) {
                throw DatabaseException.of("cannot read the database", e);
            }
            throw new IllegalArgumentException(whyNotStarted(e), e);
        }
    }

    private String whyNotStarted(RuntimeException failure) {
        Throwable cause = NestedExceptionUtils.getMostSpecificCause(failure);
        if (cause instanceof SocketException) {
            return "cannot listen on " + bind + " port " + port + ": " + cause.getMessage()
                    + ". Choose another with --port or --bind.";
        }
        String hint =
                certificate == null ? "" : ". Are " + certificate + " and " + key + " a PEM certificate and its key?";
        return "cannot start: " + cause.getMessage() + hint;
    }

    private ServerSettings settings() {
        if (port < 0 || port > 65_535) {
            throw new IllegalArgumentException("--port must be from 0 to 65535, not " + port);
        }
        AccessSettings access = accessOptions.settings(environment);
        InetAddress address = address();
        if (!address.isLoopbackAddress() && !access.needsTokens() && !access.insecure()) {
            throw new IllegalArgumentException("without a secret, anyone who reaches " + bind
                    + " could write and cordon. Set GPUPLACE_SECRET or GPUPLACE_SECRET_FILE, or pass --insecure.");
        }
        return new ServerSettings(
                address,
                port,
                tls(),
                databaseOptions.retention(),
                databaseOptions.maxSize(),
                access,
                InstantSource.system(),
                Ticker.systemTicker());
    }

    private InetAddress address() {
        try {
            return InetAddress.getByName(bind);
        } catch (UnknownHostException e) {
            throw new IllegalArgumentException("--bind " + bind + " is no address of this machine", e);
        }
    }

    private ServerSettings.@Nullable Tls tls() {
        if (certificate == null && key == null) {
            return null;
        }
        if (certificate == null || key == null) {
            throw new IllegalArgumentException("--tls-cert and --tls-key go together");
        }
        for (Path file : List.of(certificate, key)) {
            if (!Files.isReadable(file)) {
                throw new IllegalArgumentException(file + " cannot be read");
            }
        }
        return new ServerSettings.Tls(certificate, key);
    }

    private int fail(int status, String message) {
        err.println("gpuplace coordinator: " + message);
        return status;
    }
}
