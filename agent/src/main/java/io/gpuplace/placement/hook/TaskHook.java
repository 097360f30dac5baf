package io.gpuplace.placement.hook;

import io.gpuplace.base.Refusal;
import io.gpuplace.base.Text;
import io.gpuplace.base.settings.Setting;
import io.gpuplace.base.settings.Settings;
import io.gpuplace.job.InheritedGrant;
import io.gpuplace.job.Launcher;
import io.gpuplace.job.RankContext;
import io.gpuplace.job.SlurmScheduler;
import io.gpuplace.job.Srun;
import io.gpuplace.machine.CpuSet;
import io.gpuplace.machine.GpuDevice;
import io.gpuplace.placement.claim.HealthFile;
import io.gpuplace.placement.run.LaunchPlanner;
import io.gpuplace.plan.GpuRestriction;
import io.gpuplace.system.node.LocalNode;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** What a site's hook does for one task of a Slurm job. Slurm calls it as its task prolog, and Open MPI as its exec agent. */
public final class TaskHook {
    /** The values of GPUPLACE_HOOK. */
    public enum Mode {
        OFF,
        RECORD,
        /** Takes nothing from a program: it sees the same GPUs, and is bound only if it was bound already. */
        BIND,
        PLACE
    }

    /** Open MPI 4 passes a user's {@code --bind-to} on in this. */
    private static final String MPIRUN_BIND_TO = "OMPI_MCA_hwloc_base_binding_policy";

    private final LocalNode node;
    private final Settings settings;
    private final LaunchPlanner planner;
    private final RankContext task;

    public TaskHook(LocalNode node, Settings settings, Consumer<String> warnings) {
        this.node = node;
        this.settings = settings;
        planner = new LaunchPlanner(node, settings, warnings);
        task = planner.context();
    }

    /** A scheduler knows nothing of cordons and faults, so the job's owner must hear of them. */
    public List<String> tellOwner() {
        List<String> reasons = new ArrayList<>();
        for (GpuRestriction restriction :
                HealthFile.read(node.stateDirectory(), node.proc().bootId())) {
            for (GpuDevice gpu : task.grant().gpus()) {
                if (restriction.kind().isOutOfService() && gpu.uuid().equals(restriction.gpu())) {
                    reasons.add(gpu.label() + " " + restriction.reason());
                }
            }
        }
        return reasons.isEmpty()
                ? List.of()
                : List.of("say on " + node.name() + " may use a GPU that is out of service: "
                        + Text.firstFew(reasons, "; ") + ".");
    }

    /**
     * The task's directives: none, unless it is placed. A step that can't be placed is recorded as its launcher left it.
     *
     * @param caller the launcher that runs the hook
     */
    public List<String> run(Launcher caller, Mode mode) {
        if (task.rank().launcher() != caller || task.grant().gpus().isEmpty()) {
            return List.of();
        }
        // One task on a node is often a launcher's daemon, or a program that uses all of the GPUs itself.
        if (task.rank().localSize().orElse(1) > 1 && !(caller == Launcher.SLURM && isBoundByUser())) {
            try {
                if (mode == Mode.PLACE) {
                    return planner.place();
                }
                if (mode == Mode.BIND && gpusAreEvident()) {
                    return bind();
                }
            } catch (Refusal _) {
                // It is recorded below.
            }
        }
        planner.record();
        return List.of();
    }

    /** Whether each task has GPUs of its own, or there is one for each local rank, in the order in which the planner deals them out. Otherwise only the program knows which it uses. */
    private boolean gpusAreEvident() {
        List<GpuDevice> sorted = new ArrayList<>(task.grant().gpus());
        sorted.sort(GpuDevice.PCI_ORDER);
        boolean oneEach = sorted.size() == task.rank().localSize().orElse(0)
                && sorted.equals(task.grant().gpus());
        return !task.environment().containsKey(InheritedGrant.VARIABLE) && (hasOwnGpus() || oneEach);
    }

    private boolean hasOwnGpus() {
        return task.scheduler().bindsGpusPerRank(task.grant());
    }

    private List<String> bind() {
        Settings chosen = settings.with(
                Setting.GPUS_PER_RANK,
                Integer.toString(hasOwnGpus() ? task.grant().gpus().size() : 1));
        // An unbound task may bind itself, and numactl refuses CPUs that are outside the binding that it inherits.
        CpuSet own = node.affinity(task.ancestry().self().pid()).orElse(CpuSet.EMPTY);
        boolean keepsCpus =
                own.containsAll(task.grant().cpus()) || task.environment().containsKey(MPIRUN_BIND_TO);
        if (keepsCpus && settings.text(Setting.CPU_POLICY).isEmpty()) {
            chosen = chosen.with(Setting.CPU_POLICY, "none");
        }
        // The job asked for none of this, so its output gets no warnings.
        return new LaunchPlanner(node, chosen, _ -> {}).placeKeepingVisibleGpus();
    }

    /** Slurm shows its default CPU binding as masks. It shows {@code --cpu-bind=cores} so too, which thus passes for the default. */
    private boolean isBoundByUser() {
        String cpus = Srun.cpuBinding(task.environment());
        return (!cpus.isEmpty() && !cpus.startsWith("mask_cpu"))
                || SlurmScheduler.of(task.environment())
                        .filter(SlurmScheduler::hasUserGpuBinding)
                        .isPresent();
    }
}
