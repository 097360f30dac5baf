package io.gpuplace.job;

import static java.util.Map.entry;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AllocatedNodesTest {
    @Test
    void slurmsTasksCountOnlyIfTheJobAskedForTasks() {
        assertThat(AllocatedNodes.of(Map.of(
                        "SLURM_JOB_NODELIST", "n[1-3]", "SLURM_TASKS_PER_NODE", "4(x2),3", "SLURM_NTASKS", "11")))
                .containsExactly(entry("n1", 4), entry("n2", 4), entry("n3", 3));
        assertThat(AllocatedNodes.of(Map.of("SLURM_JOB_NODELIST", "n[1-2]", "SLURM_TASKS_PER_NODE", "64(x2)")))
                .containsExactly(entry("n1", 1), entry("n2", 1));
    }

    @Test
    void pbsListsANodeOnceForEachRank(@TempDir Path folder) throws IOException {
        Path file = Files.writeString(folder.resolve("nodes"), "b.x\nb.x\na.x\n\n");

        assertThat(AllocatedNodes.of(Map.of("PBS_NODEFILE", file.toString())))
                .containsExactly(entry("b.x", 2), entry("a.x", 1));
    }
}
