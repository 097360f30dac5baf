package io.gpuplace.cli.check;

import io.gpuplace.base.ExitStatus;
import io.gpuplace.base.Refusal;
import io.gpuplace.base.settings.Settings;
import io.gpuplace.check.RankGroup;
import io.gpuplace.check.Workload;
import io.gpuplace.check.WorkloadResult;
import io.gpuplace.cli.CollectiveRunner;
import io.gpuplace.cli.SettingSet;
import io.gpuplace.cli.SettingsCommand;
import io.gpuplace.cli.TimeOption;
import io.gpuplace.cli.output.Console;
import io.gpuplace.placement.collective.Agreement;
import io.gpuplace.placement.collective.MpiJob;
import io.gpuplace.placement.collective.PlacedRank;
import io.gpuplace.plan.GpuRestriction;
import io.gpuplace.system.mpi.Messages;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "check",
        description = "Tests a placement with short workloads, and names the GPU, node or link that is wrong or slow.",
        footer = {
            "",
            "Examples:",
            "  mpirun -np 8 gpuplace check",
            "  mpirun -np 8 gpuplace check bcast --length 3G --segment 1M",
            "  srun --ntasks-per-node 8 gpuplace check nccl --pairs",
            "  gpuplace check memory --gpus-per-rank all",
            "  mpirun -np 8 gpuplace check --duration 1h --include-cordoned"
        })
public final class CheckCommand extends SettingsCommand {
    @Mixin
    private WorkloadOptions options = new WorkloadOptions();

    @Option(
            names = "--transport",
            paramLabel = "auto|direct|staged",
            description =
                    "Give MPI device memory, or go through pinned buffers (auto: direct if MPI is CUDA-aware and no GPU is shared).")
    private String transport = "auto";

    @Option(names = "--seed", paramLabel = "N", description = "Repeat the inputs of an earlier run.")
    private @Nullable Long seed;

    @Option(
            names = "--timeout",
            paramLabel = "DURATION",
            description = "End the whole run after this long, counted from the end of --duration (5m).")
    private String timeout = "5m";

    @Option(
            names = "--duration",
            paramLabel = "DURATION",
            description = "Burn in: repeat the checks this long, and watch temperature, throttling and errors.")
    private @Nullable String duration;

    @Option(names = "--include-cordoned", description = "Also test GPUs that are cordoned or unhealthy.")
    private boolean includeCordoned;

    @Option(names = "--progress", description = "Show progress, also where no terminal can be seen, as under srun.")
    private boolean progress;

    @Option(names = "--json", description = "Print JSON.")
    private boolean json;

    public CheckCommand() {
        super(SettingSet.MAP, SettingSet.FABRIC);
    }

    @Override
    protected int run(Settings settings) {
        Duration limit = TimeOption.parse("--timeout", timeout);
        Duration burn = duration == null ? Duration.ZERO : TimeOption.parse("--duration", duration);
        if (duration != null) {
            options.lengthenForBurnIn();
        }
        if (!List.of("auto", "direct", "staged").contains(transport)) {
            throw Refusal.invalid("--transport", transport, "auto, direct or staged");
        }
        try (TimeoutWatchdog watchdog =
                new TimeoutWatchdog(limit.plus(burn), duration == null ? timeout : duration + " and " + timeout)) {
            options.validate(settings);
            MpiJob job = MpiJob.joinOrStandAlone(settings);
            watchdog.joined(job.world().rank());
            return CollectiveRunner.run(job, watchdog::rankAndStep, () -> placeAndCheck(job, watchdog, burn));
        }
    }

    private ExitStatus placeAndCheck(MpiJob job, TimeoutWatchdog watchdog, Duration burn) {
        Set<GpuRestriction.Kind> tested = OutOfService.tested(includeCordoned);
        try (PlacedRank rank = job.assign(tested)) {
            watchdog.placed(rank);
            rank.freeProofArray();
            RankGroup group = RankGroups.form(rank, transport, watchdog::step);
            long commonSeed = Long.parseLong(Messages.broadcast(
                    job.world(),
                    Long.toString(seed == null ? ThreadLocalRandom.current().nextInt(Integer.MAX_VALUE) : seed),
                    0));
            List<Workload> workloads =
                    options.workloads(job.settings(), group.location().simulated(), group.isDirect(), commonSeed);
            RankGroups.requireSameWorkloads(job.world(), List.of(workloads, burn));

            ResultReporter results = new ResultReporter(job, rank.gather(), group.isDirect(), commonSeed);
            results.warn(OutOfService.untested(rank, group, tested));
            boolean drawn = group.rank() == 0 && (progress || ProgressLine.seesTerminal(rank));
            BurnIn burnIn = burn.isZero() ? null : new BurnIn(group, rank.localNode(), burn);
            Consumer<WorkloadResult> note = outcome -> {
                results.add(outcome);
                OutOfService.note(rank, outcome.result());
            };
            try (ProgressLine _ =
                    new ProgressLine(drawn, () -> (burnIn == null ? "" : burnIn.progress() + "; ") + watchdog.step())) {
                BooleanSupplier round = () -> runAll(workloads, group, results, note);
                if (burnIn == null) {
                    var _ = round.getAsBoolean();
                } else {
                    note.accept(burnIn.run(round, group.rank() == 0 && !drawn ? Console::printErr : _ -> {}));
                }
            }
            results.find("memory")
                    .ifPresent(memory -> results.warn(LoneGpus.judge(rank, group, job.settings(), memory)));
            watchdog.step("reporting");
            results.print(json);
            results.publish();
            return results.passed() ? ExitStatus.DONE : ExitStatus.FAILED;
        }
    }

    /** A GPU that has failed one workload may well make the next impossible, and its failure must not be lost to that. */
    private static boolean runAll(
            List<Workload> workloads, RankGroup group, ResultReporter results, Consumer<WorkloadResult> note) {
        try {
            for (Workload workload : workloads) {
                if (!results.passed()) {
                    results.publish();
                    group.barrier();
                }
                note.accept(workload.run(group));
            }
        } catch (Agreement.Failure refusal) {
            if (results.passed()) {
                throw refusal;
            }
            if (group.rank() == 0) {
                Console.warn("the remaining checks were not run: " + refusal.getMessage());
            }
        }
        return results.passed();
    }
}
