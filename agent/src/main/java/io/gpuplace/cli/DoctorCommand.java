package io.gpuplace.cli;

import io.gpuplace.api.CoordinatorClient;
import io.gpuplace.api.CoordinatorException;
import io.gpuplace.api.Finding;
import io.gpuplace.api.Json;
import io.gpuplace.base.ExitStatus;
import io.gpuplace.base.Refusal;
import io.gpuplace.base.Text;
import io.gpuplace.base.settings.Setting;
import io.gpuplace.base.settings.Settings;
import io.gpuplace.cli.output.Console;
import io.gpuplace.cli.output.Table;
import io.gpuplace.job.Launcher;
import io.gpuplace.job.RankIdentity;
import io.gpuplace.job.Scheduler;
import io.gpuplace.job.VisibleGpus;
import io.gpuplace.machine.Grant;
import io.gpuplace.machine.Vendor;
import io.gpuplace.placement.PlacementPublisher;
import io.gpuplace.placement.claim.ClaimStore;
import io.gpuplace.placement.claim.StoredClaim;
import io.gpuplace.placement.collective.MpiFinder;
import io.gpuplace.placement.hook.Enroot;
import io.gpuplace.system.gpu.cuda.CudaOrder;
import io.gpuplace.system.gpu.cuda.JCudaLibrary;
import io.gpuplace.system.linux.Programs;
import io.gpuplace.system.node.LiveTopology;
import io.gpuplace.system.node.LocalNode;
import io.gpuplace.system.node.Nodes;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "doctor", description = "Says what was found on this node, and how to fix what was not.")
final class DoctorCommand extends SettingsCommand {
    private static final String OK = "ok";
    private static final String NOTE = "note";
    private static final String MISSING = "missing";

    @Option(names = "--json", description = "Print JSON.")
    private boolean json;

    private final List<Part> parts = new ArrayList<>();

    /** One thing that gpuplace needs or can use. */
    record Part(String name, String status, String detail) {}

    DoctorCommand() {
        super(SettingSet.MAP);
    }

    @Override
    protected int run(Settings settings) {
        examine("driver", MISSING, () -> driver(settings));
        examine("mpi", MISSING, () -> new MpiFinder(settings).describe());
        examine("hwloc", NOTE, () -> hwloc(settings));
        examine("numactl", NOTE, () -> numactl(settings));
        examine("java", NOTE, DoctorCommand::java);
        examine("launcher", MISSING, () -> launcher(settings.environment()));
        examine("hooks", MISSING, () -> HookCommand.describe(settings));
        Enroot.warning(settings.environment()).ifPresent(warning -> parts.add(new Part("hooks", NOTE, warning)));
        examine("state", MISSING, () -> state(new ClaimStore(Nodes.stateDirectory(settings))));
        examine("coordinator", MISSING, () -> coordinator(settings));

        Table table = new Table("PART", "STATUS", "DETAIL");
        parts.forEach(part -> table.row(part.name(), part.status(), part.detail()));
        Console.print(json ? Json.writeIndented(Map.of("parts", parts)) : table.toString());
        return (parts.stream().anyMatch(part -> part.status().equals(MISSING)) ? ExitStatus.MISSING : ExitStatus.DONE)
                .code();
    }

    private void examine(String name, String statusIfFailed, Supplier<String> look) {
        int position = parts.size();
        try {
            parts.add(position, new Part(name, OK, look.get()));
        } catch (Refusal refusal) {
            parts.add(position, new Part(name, statusIfFailed, refusal.getMessage()));
        }
    }

    private String driver(Settings settings) {
        try (LocalNode node = Nodes.open(settings)) {
            List<Finding> findings = new ArrayList<>(node.findings());
            Grant visible = VisibleGpus.of(settings.environment(), node.gpus(), node::cudaOrder);
            findings.addAll(visible.findings());
            findings.forEach(finding -> parts.add(new Part("gpu", NOTE, finding.message())));
            if (node.gpus().isEmpty()) {
                throw Refusal.missing(
                        node.driver().description() + " shows no GPU. In a container or a job, ask for one.");
            }
            if (!node.isSimulated() && node.gpus().getFirst().vendor() == Vendor.NVIDIA) {
                examine(
                        "cuda",
                        MISSING,
                        () -> Text.count(CudaOrder.ask().size(), "GPU") + " visible; "
                                + (JCudaLibrary.isAvailable()
                                        ? "JCuda can bind them"
                                        : "JCuda has no native library here, so 'map' runs no proof"));
            }
            return node.driver().description() + ": " + Text.count(node.gpus().size(), "GPU") + ", "
                    + visible.gpus().size() + " visible";
        }
    }

    private static String hwloc(Settings settings) {
        LiveTopology topology = new LiveTopology(settings.environment(), Nodes.stateDirectory(settings));
        try {
            return Text.count(topology.machine("").processors().cores().size(), "core") + " found";
        } catch (Refusal absent) {
            throw absent.at("ranks get GPUs but neither cores nor NICs");
        }
    }

    private static String numactl(Settings settings) {
        return Programs.find("numactl", settings.environment())
                .map(Path::toString)
                .orElseThrow(
                        () -> Refusal.missing(
                                "not installed. With it, 'run' prefers the GPU's NUMA node for memory sooner than with hwloc-bind."));
    }

    private static String java() {
        if (!System.getProperty("java.vm.info", "").contains("sharing")) {
            throw Refusal.missing(
                    "its start-up caches don't fit, so launches are slower. Copy the tree with its modification times: cp -a, rsync -a.");
        }
        return Runtime.version() + ", with its start-up caches";
    }

    private static String launcher(Map<String, String> environment) {
        RankIdentity rank = RankIdentity.of(environment);
        return (rank.launcher() == Launcher.NONE
                        ? "none, so this is a job of one rank"
                        : rank.launcher().title() + ": rank " + rank.rank() + ", local rank " + rank.localRank())
                + Scheduler.of(environment)
                        .jobId()
                        .map(job -> ", in the scheduler's job " + job)
                        .orElse("");
    }

    private String state(ClaimStore claims) {
        List<StoredClaim> stored = claims.current(problem -> parts.add(new Part("state", NOTE, problem)));
        long held = claims.liveness().holdings(stored).stream()
                .map(holding -> holding.stored().file())
                .distinct()
                .count();
        return claims.directory().ownFolder() + ": " + Text.count(held, "live claim") + " on this node";
    }

    private static String coordinator(Settings settings) {
        URI address = PlacementPublisher.address(settings).orElse(null);
        if (address == null) {
            return "none is named, so nothing is sent. Set " + Setting.COORDINATOR.variable() + " to publish.";
        }
        try (CoordinatorClient client = PlacementPublisher.client(settings, address, Duration.ofSeconds(3), 1)) {
            client.ready();
            return address + " is ready"
                    + (PlacementPublisher.destination(settings).isEmpty()
                            ? "; launches leave the reporting to the agent"
                            : "");
        } catch (CoordinatorException failure) {
            throw Refusal.missing(failure.getMessage() + " Start it with 'gpuplace coordinator', or fix "
                    + Setting.COORDINATOR.variable() + ".");
        }
    }
}
