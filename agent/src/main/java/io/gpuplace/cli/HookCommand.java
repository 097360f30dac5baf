package io.gpuplace.cli;

import io.gpuplace.api.Finding;
import io.gpuplace.base.ExitStatus;
import io.gpuplace.base.Refusal;
import io.gpuplace.base.Text;
import io.gpuplace.base.settings.Setting;
import io.gpuplace.base.settings.Settings;
import io.gpuplace.cli.client.EpilogReport;
import io.gpuplace.cli.output.Console;
import io.gpuplace.job.Launcher;
import io.gpuplace.job.Scheduler;
import io.gpuplace.job.SlurmScheduler;
import io.gpuplace.machine.GpuDevice;
import io.gpuplace.machine.Vendor;
import io.gpuplace.monitor.LocalHealth;
import io.gpuplace.placement.PlacementPublisher;
import io.gpuplace.placement.claim.ClaimStore;
import io.gpuplace.placement.hook.SlurmJobHooks;
import io.gpuplace.placement.hook.TaskHook;
import io.gpuplace.placement.run.LaunchPlanner;
import io.gpuplace.plan.NicFilter;
import io.gpuplace.system.node.LocalNode;
import io.gpuplace.system.node.Nodes;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;

/** The Java half of Slurm's hooks. The shell in front bounds them, and turns every status but {@link #DRAIN} into 0. */
@Command(
        name = "hook",
        description = "Slurm's hooks. The scripts for slurm.conf are in share/slurm.",
        subcommands = {
            HookCommand.Prolog.class,
            HookCommand.TaskProlog.class,
            HookCommand.Epilog.class,
            HookCommand.HealthCheck.class,
            HookCommand.Mpirun.class
        })
final class HookCommand {
    private static final int DRAIN = 10;
    private static final Duration TASK_TIMEOUT = Duration.ofSeconds(30);

    /** Empty for a job that has no GPU on this node, and where the site has turned the hooks off. */
    private static Optional<SlurmJobHooks> jobHooks(Settings settings) {
        boolean on = mode(settings) != TaskHook.Mode.OFF;
        return SlurmScheduler.of(settings.environment())
                .filter(slurm -> on && slurm.gpuCount() > 0)
                .flatMap(Scheduler::jobId)
                .map(job -> new SlurmJobHooks(settings, job, new PlacementPublisher(settings, Console::warn)));
    }

    /**
     * For doctor, since a hook itself must not disturb a job with its complaints.
     *
     * @throws Refusal if a setting of theirs is malformed
     */
    static String describe(Settings settings) {
        return "where Slurm calls them: " + mode(settings).name().toLowerCase(Locale.ROOT)
                + (settings.flag(Setting.HOOK_DRAIN) ? ", drain" : "")
                + (settings.flag(Setting.HOOK_CHECK) ? ", check" : "")
                + (settings.flag(Setting.HOOK_REPORT) ? ", report" : "");
    }

    private static TaskHook.Mode mode(Settings settings) {
        return settings.choice(Setting.HOOK, TaskHook.Mode.values()).orElse(TaskHook.Mode.RECORD);
    }

    private static int exitStatus(Settings settings, List<String> faults) {
        faults.forEach(Console::warn);
        return !faults.isEmpty() && settings.flag(Setting.HOOK_DRAIN) ? DRAIN : ExitStatus.DONE.code();
    }

    @Command(
            name = "slurm-prolog",
            description = "Records a job's start. With GPUPLACE_HOOK_DRAIN=1, fails if it has an unhealthy GPU.")
    static final class Prolog extends SettingsCommand {
        @Override
        protected int run(Settings settings) {
            Optional<SlurmJobHooks> hooks = jobHooks(settings);
            if (hooks.isEmpty()) {
                return ExitStatus.DONE.code();
            }
            try (LocalNode node = Nodes.open(settings)) {
                return exitStatus(
                        settings,
                        hooks.get()
                                .start(
                                        node,
                                        gpus -> settings.flag(Setting.HOOK_DRAIN)
                                                ? liveFaults(node, settings, gpus)
                                                : List.of()));
            } catch (Refusal refusal) {
                if (refusal.status() != ExitStatus.MISSING) {
                    throw refusal;
                }
                return exitStatus(settings, List.of(refusal.getMessage()));
            }
        }
    }

    /** What a look shows now, in case no agent has noted it. A job may well do without a NIC. */
    private static List<String> liveFaults(LocalNode node, Settings settings, List<GpuDevice> gpus) {
        Set<String> uuids = gpus.stream().map(gpu -> gpu.uuid().text()).collect(Collectors.toSet());
        return LocalHealth.of(node, NicFilter.of(settings), false).findings().stream()
                .filter(finding -> finding.severity().equals(Finding.CRITICAL))
                .filter(finding ->
                        finding.gpu() == null ? !finding.code().startsWith("nic-") : uuids.contains(finding.gpu()))
                .map(Finding::message)
                .toList();
    }

    /** Prints one task's directives, for the shell in front. */
    static int placeTask(Settings settings, Launcher caller) {
        ProcessDeadline.haltAfter(TASK_TIMEOUT);
        TaskHook.Mode mode = mode(settings);
        if (mode != TaskHook.Mode.OFF) {
            try (LocalNode node = Nodes.open(settings)) {
                TaskHook hook = new TaskHook(node, settings, Console::warn);
                List<String> directives = new ArrayList<>(hook.tellOwner());
                directives.addAll(hook.run(caller, mode));
                Console.print(String.join("\n", directives));
            } catch (Refusal refusal) {
                LaunchPlanner.shareRefusal(settings.environment());
            }
        }
        return ExitStatus.DONE.code();
    }

    @Command(name = "slurm-task-prolog", description = "Records, binds or places each task, as GPUPLACE_HOOK says.")
    static final class TaskProlog extends SettingsCommand {
        @Override
        protected int run(Settings settings) {
            return placeTask(settings, Launcher.SLURM);
        }
    }

    @Command(
            name = "mpirun",
            description =
                    "As Open MPI's exec agent, does for mpirun's ranks in a Slurm job what the task prolog does for srun's.",
            customSynopsis = "gpuplace hook mpirun PROGRAM [ARG...]")
    static final class Mpirun extends SettingsCommand {
        @Override
        protected int run(Settings settings) {
            return placeTask(settings, Launcher.OPEN_MPI);
        }
    }

    /** The shell does this one, so that it can act on a JVM that hangs in the driver. It is here for the list of commands. */
    @Command(
            name = "slurm-health-check",
            description =
                    "Drains the node while 'gpuplace health --local' fails, and then resumes it, unless another drained it.")
    static final class HealthCheck {}

    @Command(
            name = "slurm-epilog",
            description =
                    "Records a job's end. With GPUPLACE_HOOK_CHECK=1, then tests the memory of its GPUs that nobody else uses.")
    static final class Epilog extends SettingsCommand {
        @Override
        protected int run(Settings settings) {
            Optional<SlurmJobHooks> hooks = jobHooks(settings);
            hooks.ifPresent(job -> job.end(new ClaimStore(Nodes.stateDirectory(settings))));
            if (hooks.isPresent() && settings.flag(Setting.HOOK_REPORT)) {
                EpilogReport.append(settings);
            }
            boolean failed = hooks.isPresent()
                    && settings.flag(Setting.HOOK_CHECK)
                    && checkMemory(settings, hooks.get()) == ExitStatus.FAILED.code();
            return exitStatus(settings, failed ? List.of("the job's GPUs failed 'gpuplace check memory'.") : List.of());
        }

        /** In a JVM of its own, since checks need other options than a hook. */
        private static int checkMemory(Settings settings, SlurmJobHooks job) {
            List<GpuDevice> gpus;
            try (LocalNode node = Nodes.open(settings)) {
                gpus = job.unusedGpus(node);
            }
            if (gpus.isEmpty()) {
                return ExitStatus.DONE.code();
            }
            String id = settings.environment().get("SLURM_JOB_ID") + ".check-" + Nodes.name(settings);
            ProcessBuilder check = new ProcessBuilder(
                    System.getProperty("gpuplace.home") + "/bin/gpuplace",
                    "check",
                    "memory",
                    "--gpus-per-rank=all",
                    "--timeout=100s",
                    "--job-id=" + id);
            check.environment()
                    .put(
                            Vendor.NVIDIA.visibilityVariable(),
                            Text.join(gpus.stream().map(GpuDevice::uuid).toList()));
            try {
                return check.inheritIO().start().waitFor();
            } catch (IOException failure) {
                throw Refusal.missing("can't start the check: " + Refusal.reason(failure) + ".");
            } catch (InterruptedException _) {
                Thread.currentThread().interrupt();
                throw Refusal.missing("interrupted while waiting for the check.");
            }
        }
    }
}
