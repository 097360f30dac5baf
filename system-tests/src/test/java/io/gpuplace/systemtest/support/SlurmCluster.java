package io.gpuplace.systemtest.support;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** A real Slurm of two simulated demo machines, with all three hooks installed. */
public final class SlurmCluster implements AutoCloseable {
    private final Path folder;
    private final Run.Running daemons;

    /**
     * @param slurmConf further lines of slurm.conf
     * @param siteFile further lines of /etc/gpuplace.conf
     */
    public SlurmCluster(Path folder, String slurmConf, String siteFile) throws IOException {
        this.folder = folder;
        Files.setAttribute(folder, "unix:mode", 0755);
        Files.writeString(
                folder.resolve("extra.conf"),
                "Prolog=%1$s/prolog\nTaskProlog=%1$s/task-prolog\nEpilog=%1$s/epilog\n%2$s\n"
                        .formatted(Tree.HOME.resolve("share/slurm"), slurmConf));
        Files.writeString(
                folder.resolve("gpuplace.conf"),
                "GPUPLACE_SIMULATE=%s\nGPUPLACE_STATE_DIR=%s/state\n%s\n"
                        .formatted(Tree.DEMO_MACHINE, folder, siteFile));
        daemons = new Run("src/test/sh/slurm-cluster", folder.toString()).start();
        daemons.awaitLines(1);
    }

    public Run onHead(String script) {
        return new Run(folder + "/enter", "bash", "-c", script)
                .without("GPUPLACE_CONFIG")
                .with("PATH", Tree.HOME + "/bin:/usr/sbin:/usr/bin:/sbin:/bin")
                .with(Map.of(
                        "OMPI_MCA_pml",
                        "ob1",
                        "OMPI_MCA_btl",
                        "self,tcp",
                        "OMPI_MCA_btl_tcp_if_include",
                        "eth0",
                        "OMPI_MCA_rmaps_base_oversubscribe",
                        "1"));
    }

    /** Runs a script on an idle cluster, so that it gets the first GPUs. */
    public Run job(String script) {
        Eventually.holds(
                () -> "an idle cluster",
                () -> onHead("squeue --noheader").succeed().out().isEmpty());
        return onHead(script);
    }

    public Run batch(String options, String script) {
        return job("sbatch --quiet --wait -o out " + options + " --wrap \"$SCRIPT\"; status=$?; cat out; exit $status")
                .with("SCRIPT", script);
    }

    @Override
    public void close() {
        daemons.close();
        OwnCgroups.remove(folder.resolve("cgroups"));
    }
}
