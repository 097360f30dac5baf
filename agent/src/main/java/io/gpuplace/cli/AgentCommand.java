package io.gpuplace.cli;

import io.gpuplace.api.CoordinatorClient;
import io.gpuplace.api.Json;
import io.gpuplace.api.NodeReport;
import io.gpuplace.api.internal.Durations;
import io.gpuplace.base.ExitStatus;
import io.gpuplace.base.settings.Setting;
import io.gpuplace.base.settings.Settings;
import io.gpuplace.cli.output.Console;
import io.gpuplace.diagnose.StallWatcher;
import io.gpuplace.monitor.AgentOptions;
import io.gpuplace.monitor.ResidentAgent;
import io.gpuplace.monitor.report.ReportSender;
import io.gpuplace.placement.PlacementPublisher;
import io.gpuplace.plan.NicFilter;
import io.gpuplace.system.node.LocalNode;
import io.gpuplace.system.node.Nodes;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.logging.StreamHandler;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "agent",
        description = "Watches this node's GPUs and the ranks on them, and reports to the coordinator.",
        footer = {"", "Examples:", "  gpuplace agent --coordinator http://head:8750", "  gpuplace agent --once"})
public final class AgentCommand extends SettingsCommand {

    static final Path POD_LOGS = Path.of("/var/log/pods");

    private static final Duration MAX_DURATION = Duration.ofDays(1);
    private static final Duration STOP_TIMEOUT = Duration.ofSeconds(5);

    @Option(names = "--once", description = "Print one report as JSON, send it if there is a coordinator, and exit.")
    private boolean once;

    @Option(names = "--json", description = "Print each report, as one line.")
    private boolean json;

    @Option(names = "--verbose", description = "Say how long each sample and each of its collectors took.")
    private boolean verbose;

    public AgentCommand() {
        super(SettingSet.AGENT);
    }

    @Override
    protected int run(Settings settings) {
        AgentOptions options = new AgentOptions(
                duration(settings, Setting.INTERVAL, "10s"),
                duration(settings, Setting.IDLE_AFTER, "30m"),
                settings.path(Setting.JOB_MAPPING_DIR).orElse(null),
                POD_LOGS,
                NicFilter.of(settings),
                executable(settings, Setting.ON_HEALTH_CHANGE));
        Duration stallAfter = duration(settings, Setting.STALL_AFTER, "2m");
        Optional<URI> address = PlacementPublisher.address(settings);
        CoordinatorClient client = address.map(
                        url -> PlacementPublisher.client(settings, url, ReportSender.timeout(options.interval()), 1))
                .orElse(null);
        Logger log = consoleLogger();
        LocalNode node = Nodes.openWithoutDriver(settings);
        CountDownLatch closed = new CountDownLatch(1);
        try (ResidentAgent agent =
                new ResidentAgent(node, options, client, new StallWatcher(node, stallAfter, client))) {
            if (once) {
                agent.once(report -> Console.print(Json.writeIndented(report)));
            } else {
                agent.requireNoOtherAgent();
                log.info("watching " + (node.isSimulated() ? "the simulated node " : "") + node.name()
                        + address.map(url -> ", and reporting to " + url + ".").orElse("; no coordinator is named."));
                runUntilStopped(agent, closed);
            }
        } finally {
            closed.countDown();
        }
        return ExitStatus.DONE.code();
    }

    private void runUntilStopped(ResidentAgent agent, CountDownLatch closed) {
        AtomicInteger status = new AtomicInteger(ExitStatus.DONE.code());
        // Being told to stop is no failure, though the JVM's own status for it would be 143.
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            agent.stop();
            try {
                var _ = closed.await(STOP_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
            } catch (InterruptedException _) {
                Thread.currentThread().interrupt();
            }
            Runtime.getRuntime().halt(status.get());
        }));
        try {
            agent.run(this::show);
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        } catch (RuntimeException | Error failure) {
            status.set(ExitStatus.FAILED.code());
            throw failure;
        }
    }

    private void show(NodeReport report) {
        if (json) {
            Console.print(Json.write(report));
        }
    }

    /** The parent of the agent's loggers.  It prints plain lines to standard error, since the journal adds the time. */
    private Logger consoleLogger() {
        Logger log = Logger.getLogger(ResidentAgent.class.getPackageName());
        log.setLevel(verbose ? Level.FINE : Level.INFO);
        log.setUseParentHandlers(false);
        log.addHandler(new StreamHandler() {
            @Override
            public void publish(LogRecord record) {
                Console.printErr(record.getMessage());
            }
        });
        return log;
    }

    private static @Nullable Path executable(Settings settings, Setting setting) {
        Path program = settings.path(setting).map(Path::toAbsolutePath).orElse(null);
        if (program != null && !(Files.isRegularFile(program) && Files.isExecutable(program))) {
            throw settings.invalid(setting, "the path of an executable file, without arguments");
        }
        return program;
    }

    private static Duration duration(Settings settings, Setting setting, String fallback) {
        return Durations.parse(settings.text(setting).orElse(fallback))
                .filter(duration -> duration.isPositive() && duration.compareTo(MAX_DURATION) <= 0)
                .orElseThrow(() -> settings.invalid(setting, Durations.EXPECTED + ", above 0 and up to 1d"));
    }
}
