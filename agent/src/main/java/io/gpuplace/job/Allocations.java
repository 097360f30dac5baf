package io.gpuplace.job;

import io.gpuplace.api.AllocationRef;
import io.gpuplace.api.Limits;
import io.gpuplace.base.Digest;
import io.gpuplace.base.Text;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** What a scheduler's variables say of the allocation that a process runs in. */
public final class Allocations {
    /** The step that stands for a Slurm allocation itself is its id followed by this. */
    public static final String EXTERN = ".extern";

    private Allocations() {}

    /** That of the innermost scheduler; null if there is none. */
    public static @Nullable AllocationRef of(Map<String, String> environment) {
        String flux = value(environment, "FLUX_JOB_ID");
        if (flux != null) {
            return new AllocationRef(AllocationRef.FLUX, flux, null, fluxInstance(environment), null, null, null);
        }
        String slurm = value(environment, "SLURM_JOB_ID");
        if (slurm != null) {
            return slurm(slurm, environment);
        }
        String lsf = value(environment, "LSB_JOBID");
        if (lsf != null) {
            return named("lsf", lsf, value(environment, "LSB_JOBNAME"), value(environment, "LSB_PROJECT_NAME"));
        }
        String pbs = value(environment, "PBS_JOBID");
        return pbs == null
                ? null
                : named("pbs", pbs, value(environment, "PBS_JOBNAME"), value(environment, "PBS_ACCOUNT"));
    }

    /** The launch key of the step that stands for an allocation, on which all its nodes agree. */
    public static String externLaunch(String job, int restarts, String user) {
        return Digest.of(List.of(job, Integer.toString(restarts), user));
    }

    private static AllocationRef named(String scheduler, String id, @Nullable String name, @Nullable String account) {
        return new AllocationRef(scheduler, id, null, null, null, name, account);
    }

    /** Each Flux instance counts its ids from its own start. Null in the outermost one, whose path is only the id. */
    static @Nullable String fluxInstance(Map<String, String> environment) {
        String path = environment.getOrDefault("FLUX_JOB_ID_PATH", "");
        return path.lastIndexOf('/') > 0 ? Digest.of(List.of(path)) : null;
    }

    private static AllocationRef slurm(String id, Map<String, String> environment) {
        // A heterogeneous step has the first component's id on all nodes, but each component's own start time.
        boolean heterogeneous =
                environment.containsKey("SLURM_HET_SIZE") || environment.containsKey("SLURM_HET_JOB_ID");
        String start = value(environment, "SLURM_JOB_START_TIME");
        // The prolog has the first variable. Tasks have the second, and only after a requeue.
        int restarts = Text.natural(environment.get("SLURM_JOB_RESTART_COUNT"))
                .orElse(Text.natural(environment.get("SLURM_RESTART_COUNT")).orElse(0));
        return new AllocationRef(
                AllocationRef.SLURM,
                id,
                squeueId(id, environment),
                heterogeneous || start == null
                        ? null
                        : Digest.of(List.of(environment.getOrDefault("SLURM_CLUSTER_NAME", ""), start)),
                restarts,
                value(environment, "SLURM_JOB_NAME"),
                value(environment, "SLURM_JOB_ACCOUNT"));
    }

    private static @Nullable String squeueId(String id, Map<String, String> environment) {
        int components = Text.natural(environment.get("SLURM_HET_SIZE")).orElse(0);
        for (int i = 0; i < Math.min(components, environment.size()); i++) {
            if (id.equals(environment.get("SLURM_JOB_ID_HET_GROUP_" + i))) {
                return environment.getOrDefault("SLURM_JOB_ID_HET_GROUP_0", id) + "+" + i;
            }
        }
        OptionalInt array = Text.natural(environment.get("SLURM_ARRAY_JOB_ID"));
        OptionalInt task = Text.natural(environment.get("SLURM_ARRAY_TASK_ID"));
        return array.isPresent() && task.isPresent() ? array.getAsInt() + "_" + task.getAsInt() : null;
    }

    /**
     * The Slurm step that only carries this launch, as that of {@code srun torchrun} does, or that of an mpirun's daemons.
     * Null if there is no step, or the launch is the step itself.
     */
    public static @Nullable String carryingStep(Map<String, String> environment, Launcher launcher, String launchId) {
        String job = value(environment, "SLURM_JOB_ID");
        OptionalInt step = Srun.step(environment);
        if (job == null || step.isEmpty()) {
            return null;
        }
        String id = job + "." + step.getAsInt();
        return launcher == Launcher.SLURM && id.equals(launchId) ? null : id;
    }

    private static @Nullable String value(Map<String, String> environment, String variable) {
        String text = environment.getOrDefault(variable, "");
        return text.isBlank() ? null : name(text);
    }

    /** A user's text, as the coordinator takes it. */
    public static String name(String text) {
        int length = Math.min(text.codePointCount(0, text.length()), Limits.NAME_LENGTH);
        return Text.printable(text.substring(0, text.offsetByCodePoints(0, length)));
    }
}
