package io.gpuplace.systemtest;

import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.systemtest.support.SlurmCluster;
import io.gpuplace.systemtest.support.Tree;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The manual's recipes, on a real Slurm of four nodes whose names alternate between two leaves. */
@Tag("root")
class SlurmOrderTest {
    private static final String JOB = "-N 4 --ntasks-per-node 2 --gres gpu:2";

    @TempDir
    static Path folder;

    private static SlurmCluster cluster;

    @BeforeAll
    static void start() throws IOException {
        Files.writeString(folder.resolve("topology.conf"), """
                SwitchName=odd Nodes=n[1,3]
                SwitchName=even Nodes=n[2,4]
                SwitchName=spine Switches=odd,even
                """);
        Files.writeString(folder.resolve("nodes"), "4");
        // The nodes run no sshd, so this stands in for ssh -x HOST COMMAND...
        Path ssh = Files.writeString(folder.resolve("ssh"), """
                #!/bin/sh
                host=$2; shift 2; exec srun -N 1 -n 1 --gres gpu:2 -w "$host" sh -c "$*"
                """);
        Files.setAttribute(ssh, "unix:mode", 0755);
        cluster = new SlurmCluster(folder, "TopologyPlugin=topology/tree", "");
    }

    @AfterAll
    static void stop() {
        cluster.close();
    }

    /** The text of a recipe's line in the manual, up to the program. */
    private static String recipe(String launcher) throws IOException {
        return Files.readAllLines(Tree.REPOSITORY.resolve("docs/fabric.md")).stream()
                .filter(line -> line.endsWith("# " + launcher))
                .map(line -> line.substring(0, line.indexOf(" ./train")))
                .findFirst()
                .orElseThrow();
    }

    private static List<String> ranks(String script) {
        return cluster
                .batch(JOB, script)
                .with("HYDRA_LAUNCHER_EXEC", folder.resolve("ssh"))
                .succeed()
                .sortedLines()
                .stream()
                .filter(line -> line.startsWith("rank "))
                .map(line -> line.substring("rank ".length()))
                .toList();
    }

    @ParameterizedTest
    @CsvSource({
        "srun, SLURM_PROCID, srun",
        "Open MPI 4 and 5, OMPI_COMM_WORLD_RANK, mpirun.openmpi",
        "Open MPI 4 and 5, OMPI_COMM_WORLD_RANK, openmpi5/bin/mpirun",
        "Hydra, PMI_RANK, mpiexec.hydra"
    })
    void ranksLandInTheOrderAndArePlaced(String launcher, String variable, String program) throws IOException {
        String path = program.contains("/") ? Tree.cached(program).toString() : program;

        List<String> ranks = ranks(recipe(launcher).replaceFirst("mpirun|mpiexec", path)
                + " gpuplace run -- sh -c 'echo rank $" + variable + " $(hostname) $GPUPLACE_LOCAL_RANK'");

        assertThat(ranks)
                .containsExactly("0 n1 0", "1 n1 1", "2 n3 0", "3 n3 1", "4 n2 0", "5 n2 1", "6 n4 0", "7 n4 1");
    }

    @Test
    void slurmAloneGoesByName() {
        assertThat(ranks("srun sh -c 'echo rank $SLURM_PROCID $(hostname)'")).contains("2 n2", "4 n3");
    }

    /** That torchrun obeys these options is tested where there is a PyTorch, in nccl-on-gpu. */
    @Test
    void eachNodesTorchrunIsToldItsPlace() throws IOException {
        assertThat(ranks(recipe("torchrun").replace("torchrun", "echo rank $(hostname)") + "'"))
                .map(line -> line.replaceAll(" --(nnodes|nproc-per-node) \\S+", ""))
                .containsExactly(
                        "n1 --node-rank 0 --master-addr n1",
                        "n2 --node-rank 2 --master-addr n1",
                        "n3 --node-rank 1 --master-addr n1",
                        "n4 --node-rank 3 --master-addr n1");
    }
}
