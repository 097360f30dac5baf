package io.gpuplace.cli;

import io.gpuplace.api.Diagnosis;
import io.gpuplace.api.Json;
import io.gpuplace.api.internal.evidence.Evidence;
import io.gpuplace.api.internal.judge.Judge;
import io.gpuplace.base.ExitStatus;
import io.gpuplace.base.Refusal;
import io.gpuplace.base.Text;
import io.gpuplace.base.settings.Settings;
import io.gpuplace.cli.client.RemoteDiagnosis;
import io.gpuplace.cli.output.Console;
import io.gpuplace.cli.output.DiagnosisText;
import io.gpuplace.diagnose.JobWatcher;
import io.gpuplace.diagnose.LocalJob;
import io.gpuplace.diagnose.SavedEvidence;
import io.gpuplace.diagnose.SlurmStep;
import io.gpuplace.diagnose.ras.RasPolicy;
import io.gpuplace.diagnose.recorder.DumpFiles;
import io.gpuplace.monitor.NodeStatusReader;
import io.gpuplace.placement.PlacementPublisher;
import io.gpuplace.plan.NicFilter;
import io.gpuplace.system.node.LocalNode;
import io.gpuplace.system.node.Nodes;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "why",
        description = "Names the rank that a hung or slow job waits for. Exits with 1 if it is hung.",
        footer = {
            "",
            "Examples:",
            "  gpuplace why",
            "  gpuplace why 4711",
            "  gpuplace why 4711 --via srun --stacks",
            "  gpuplace why --dumps traces/"
        })
final class WhyCommand extends SettingsCommand {
    private static final Duration USUAL_WATCH = Duration.ofSeconds(10);
    private static final Duration MIN_WATCH = Duration.ofSeconds(1);
    private static final Duration MAX_WATCH = Duration.ofHours(1);
    private static final List<String> WAYS = List.of("local", "coordinator", "srun");

    @Parameters(
            arity = "0..1",
            paramLabel = "JOB",
            description = "Its id. Not needed if you run only one on this node.")
    private @Nullable String job;

    @Option(names = "--pid", paramLabel = "PID", description = "The job that this process belongs to.")
    private @Nullable Integer pid;

    @Option(
            names = "--via",
            paramLabel = "local|coordinator|srun",
            description = "Look at this node alone, or at all of the job's, through their agents or in a Slurm step."
                    + " By default the coordinator is asked if there is one, and the job has other nodes.")
    private @Nullable String via;

    @Option(names = "--stacks", description = "Also take each rank's stack, with py-spy or eu-stack.")
    private boolean stacks;

    @Option(names = "--for", paramLabel = "D", description = "How long to watch the job (10s).")
    private @Nullable String time;

    @Option(names = "--no-ras", description = "Don't ask NCCL's RAS service.")
    private boolean noRas;

    @Option(
            names = "--dumps",
            paramLabel = "DIR",
            description = "After the event: judge the dumps that PyTorch's Flight Recorder left in this folder.")
    private @Nullable Path dumps;

    @Option(
            names = "--save",
            paramLabel = "FILE",
            description = "Also write the evidence there. With '-', print it instead of the answer.")
    private @Nullable String save;

    @Option(
            names = "--load",
            arity = "1..*",
            paramLabel = "FILE",
            description = "Judge together what --save wrote on several nodes.")
    private List<Path> load = List.of();

    @Option(names = "--json", description = "Print JSON.")
    private boolean json;

    WhyCommand() {
        super(SettingSet.NODE, SettingSet.CLIENT);
    }

    @Override
    protected int run(Settings settings) {
        boolean readsFiles = dumps != null || !load.isEmpty();
        if (readsFiles && (job != null || pid != null || via != null || stacks || time != null || noRas)) {
            throw Refusal.badInput("--dumps and --load read only files. JOB, --pid, --via, --stacks, --for and --no-ras"
                    + " are for a job that runs.");
        }
        if (dumps != null && !load.isEmpty()) {
            throw Refusal.badInput("give either --dumps or --load.");
        }
        if (readsFiles) {
            return judge(dumps == null ? SavedEvidence.load(load) : DumpFiles.readFolder(dumps));
        }
        if (via != null && !WAYS.contains(via)) {
            throw Refusal.invalid("--via", via, "local, coordinator or srun");
        }
        Duration watch = time == null ? USUAL_WATCH : TimeOption.parse("--for", time);
        if (watch.compareTo(MIN_WATCH) < 0 || watch.compareTo(MAX_WATCH) > 0) {
            throw Refusal.invalid("--for", String.valueOf(time), "from 1s to 1h");
        }
        boolean needsCallersRights = stacks || noRas || save != null;
        if ("coordinator".equals(via) && needsCallersRights) {
            throw Refusal.badInput(
                    "--stacks, --no-ras and --save need a look with your own rights: use --via local or srun.");
        }
        if (job != null && pid == null && via != null && !via.equals("local")) {
            return askAllNodes(settings, job, watch);
        }

        // The driver is left open, since closing it would wait for any call that hangs.
        LocalNode node = Nodes.openWithoutDriver(settings);
        NodeStatusReader reader = new NodeStatusReader(node, Duration.ZERO, AgentCommand.POD_LOGS);
        NodeStatusReader.Ranks found = reader.readRanks(NicFilter.of(settings));
        List<LocalJob> here = LocalJob.allOf(found.ranks());
        List<LocalJob> fitting = fitting(here);
        boolean mayAskCoordinator = via == null
                && !needsCallersRights
                && PlacementPublisher.address(settings).isPresent();
        if (fitting.isEmpty() && job != null && pid == null && mayAskCoordinator) {
            return askAllNodes(settings, job, watch);
        }
        LocalJob chosen = only(fitting, here, node.name());
        if (via != null && !via.equals("local")) {
            return askAllNodes(settings, chosen.key().id(), watch);
        }
        if (mayAskCoordinator && !chosen.isWhole() && !chosen.isSpawned()) {
            try {
                return askAllNodes(settings, chosen.key().id(), watch);
            } catch (Refusal refusal) {
                Console.warn("only this node is looked at, since " + refusal.getMessage());
            }
        }
        var options = new JobWatcher.Options(
                watch, noRas ? null : RasPolicy.USER, true, stacks ? settings.environment() : null);
        return judge(JobWatcher.watch(node, chosen, reader::pollDriver, found.faults(), options));
    }

    /** A process on its own is passed over for a job of several ranks, since only those can wait for each other. */
    private List<LocalJob> fitting(List<LocalJob> here) {
        List<LocalJob> fitting = here.stream()
                .filter(each -> job == null || each.isNamed(job))
                .filter(each -> pid == null || each.pids().contains(pid))
                .toList();
        List<LocalJob> parallel =
                fitting.stream().filter(each -> each.size() != 1).toList();
        return parallel.isEmpty() ? fitting : parallel;
    }

    private LocalJob only(List<LocalJob> fitting, List<LocalJob> here, String node) {
        if (fitting.size() > 1) {
            throw Refusal.badInput(
                    "several jobs run on " + node + ": " + Text.firstFew(fitting, ", ") + ". Name one, or give --pid.");
        }
        if (fitting.isEmpty()) {
            throw Refusal.badInput("no job of yours" + (job == null ? "" : " named " + Text.quote(job))
                    + (pid == null ? "" : " with the process " + pid) + " runs on " + node + ". "
                    + (here.isEmpty() ? "" : "There: " + Text.firstFew(here, ", ") + ". ")
                    + "For a job on other nodes, give its id, and --via coordinator or srun.");
        }
        return fitting.getFirst();
    }

    private int askAllNodes(Settings settings, String id, Duration watch) {
        if (!"srun".equals(via)) {
            return print(RemoteDiagnosis.of(settings, id, watch));
        }
        List<String> why = new ArrayList<>(List.of(
                System.getProperty("gpuplace.home") + "/bin/gpuplace",
                "why",
                id,
                "--via=local",
                "--save=-",
                "--for=" + watch.toMillis() + "ms"));
        why.addAll(stacks ? List.of("--stacks") : List.of());
        why.addAll(noRas ? List.of("--no-ras") : List.of());
        return judge(SlurmStep.gather(id, why, watch, settings.environment()));
    }

    private int judge(Evidence evidence) {
        if ("-".equals(save)) {
            Console.print(Json.writeIndented(evidence));
            return ExitStatus.DONE.code();
        }
        int status = print(Judge.judge(evidence));
        if (save != null) {
            SavedEvidence.save(evidence, save);
        }
        return status;
    }

    private int print(Diagnosis diagnosis) {
        Console.print(json ? Json.writeIndented(diagnosis) : DiagnosisText.of(diagnosis));
        return (diagnosis.verdict().equals(Diagnosis.HUNG) ? ExitStatus.FAILED : ExitStatus.DONE).code();
    }
}
