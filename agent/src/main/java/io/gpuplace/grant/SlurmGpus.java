package io.gpuplace.grant;

import io.gpuplace.api.Finding;
import io.gpuplace.base.Refusal;
import io.gpuplace.base.Text;
import io.gpuplace.launcher.Slurm;
import io.gpuplace.topology.Gpu;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** What Slurm's own variables say of a step's GPUs, beyond the visibility list that it gives each task. */
public final class SlurmGpus {
    private SlurmGpus() {}

    /** Keeps a grant inside the step's GPUs, which matters where there are no device cgroups to do so. */
    public static GpuGrant confine(GpuGrant visible, Map<String, String> environment, List<Gpu> nodeGpus) {
        if (Slurm.job(environment).isEmpty()) {
            return visible;
        }
        String variable = variable(environment);
        if (!hasAny(environment)) {
            // A site that doesn't count GPUs as a resource leaves the list to its users.
            if (!visible.source().isEmpty() && !visible.gpus().isEmpty()) {
                return visible;
            }
            throw Refusal.unplaceable("Slurm's job " + Slurm.job(environment).orElse("")
                    + " has no GPU here. Ask for one, with --gres=gpu:1 or --gpus-per-task=1.");
        }
        List<Gpu> step = ofStep(environment, nodeGpus);
        if (step.isEmpty() || visible.byUuid() || step.containsAll(visible.gpus())) {
            return visible;
        }
        List<Gpu> inside = new ArrayList<>(visible.gpus());
        inside.retainAll(step);
        return new GpuGrant(
                inside,
                (visible.source() + " " + variable + "=" + environment.get(variable)).strip(),
                false,
                visible.findings());
    }

    /** Whether Slurm gave this step or job GPUs on this node. */
    public static boolean hasAny(Map<String, String> environment) {
        return !ids(environment).isEmpty()
                || Text.natural(environment.get("SLURM_GPUS_ON_NODE")).orElse(0) > 0;
    }

    /** All of the step's GPUs on this node; none if they can't be told, as where a cgroup hides some and renumbers the rest. */
    public static List<Gpu> ofStep(Map<String, String> environment, List<Gpu> nodeGpus) {
        List<String> ids = ids(environment);
        List<List<Gpu>> byIndex = Visibility.byIndex(nodeGpus);
        if (ids.size() >= byIndex.size()) {
            return ids.size() == nodeGpus.size() ? nodeGpus : List.of();
        }
        VisibleList list = VisibleList.parse(String.join(",", ids), byIndex);
        return list.dropped().isEmpty() && list.gpus().size() == ids.size() ? list.gpus() : List.of();
    }

    /** Whether each task has GPUs of its own, so that no task can plan for the others. */
    public static boolean arePerTask(Map<String, String> environment, GpuGrant grant) {
        return Slurm.step(environment).isPresent()
                && grant.gpus().size() < ids(environment).size()
                && !binding(environment).equals("none")
                && (!binding(environment).isEmpty()
                        || environment.containsKey("SLURM_GPUS_PER_TASK")
                        || environment.getOrDefault("SLURM_TRES_PER_TASK", "").contains("gpu"));
    }

    /** The value of {@code --gpu-bind}; "" if it wasn't given. */
    public static String binding(Map<String, String> environment) {
        String bound = environment.getOrDefault("SLURM_GPU_BIND", "");
        for (String part : Text.split(environment.getOrDefault("SLURM_TRES_BIND", ""), '+')) {
            bound = bound.isEmpty() && part.contains("gpu:")
                    ? part.substring(part.indexOf("gpu:") + "gpu:".length())
                    : bound;
        }
        return bound.replace("verbose,", "");
    }

    /** A note for tasks that a device cgroup keeps from seeing each other's GPUs. */
    public static List<Finding> isolation(Map<String, String> environment, List<Gpu> nodeGpus) {
        return Slurm.step(environment).isPresent()
                        && nodeGpus.size() < ids(environment).size()
                ? List.of(Finding.info(
                        "gpus-isolated",
                        "Device cgroups hide the tasks' GPUs from each other, so CUDA IPC between them may fail."
                                + " If it does, add --gres-flags=allow-task-sharing."))
                : List.of();
    }

    private static List<String> ids(Map<String, String> environment) {
        return Text.items(environment.getOrDefault(variable(environment), ""));
    }

    private static String variable(Map<String, String> environment) {
        return Slurm.step(environment).isPresent() || !environment.containsKey("SLURM_JOB_GPUS")
                ? "SLURM_STEP_GPUS"
                : "SLURM_JOB_GPUS";
    }
}
