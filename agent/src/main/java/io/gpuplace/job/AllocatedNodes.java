package io.gpuplace.job;

import io.gpuplace.api.internal.TextFile;
import io.gpuplace.base.Refusal;
import io.gpuplace.base.Text;
import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The nodes that a scheduler gave the job around this process. */
public final class AllocatedNodes {
    private static final String SLURM_NODES = "SLURM_JOB_NODELIST";
    private static final String SLURM_TASKS = "SLURM_TASKS_PER_NODE";
    private static final String PBS_FILE = "PBS_NODEFILE";
    private static final int MAX_FILE_BYTES = 32 << 20;

    private AllocatedNodes() {}

    /** In the scheduler's order, each with the ranks that the job asked for there, or 1. Empty outside an allocation. */
    public static Map<String, Integer> of(Map<String, String> environment) {
        Map<String, Integer> ranks = new LinkedHashMap<>();
        List<String> nodes = HostList.expand(environment.getOrDefault(SLURM_NODES, ""));
        // Where a job names no number of tasks, Slurm counts its CPUs in that variable.
        String tasks = environment.containsKey("SLURM_NTASKS") ? environment.getOrDefault(SLURM_TASKS, "") : "";
        List<String> counts = Text.items(tasks);
        for (String node : nodes) {
            ranks.put(node, tasks.isEmpty() ? 1 : Srun.tasksOn(ranks.size(), counts, SLURM_TASKS));
        }
        String file = environment.getOrDefault(PBS_FILE, "");
        if (nodes.isEmpty() && !file.isEmpty()) {
            try {
                TextFile.read(Path.of(file), MAX_FILE_BYTES)
                        .lines()
                        .filter(line -> !line.isBlank())
                        .forEach(line -> ranks.merge(line.strip(), 1, Integer::sum));
            } catch (IOException failure) {
                throw Refusal.badInput(PBS_FILE + " is " + Text.quote(file) + ", which can't be read: "
                        + Refusal.reason(failure) + ".");
            }
        }
        return ranks;
    }
}
