package io.gpuplace.grant;

import io.gpuplace.base.Refusal;
import io.gpuplace.base.Text;
import io.gpuplace.launcher.HostList;
import io.gpuplace.launcher.Slurm;
import io.gpuplace.linux.Programs;
import io.gpuplace.topology.CpuSet;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Asks Slurm's controller for a job's GPUs, in the one case where no variable names them. */
public final class Scontrol {
    private static final Duration PATIENCE = Duration.ofSeconds(10);
    private static final int LIMIT_BYTES = 16 << 20;

    private Scontrol() {}

    /** The numbers of the job's GPUs on this node; none if Slurm doesn't say. */
    public static List<String> gpusOfJob(Map<String, String> environment) {
        Path scontrol = Programs.find("scontrol", environment).orElse(null);
        if (scontrol == null) {
            return List.of();
        }
        try {
            byte[] text = Programs.output(
                    new ProcessBuilder(
                            scontrol.toString(),
                            "--details",
                            "show",
                            "job",
                            Slurm.job(environment).orElse("")),
                    LIMIT_BYTES,
                    PATIENCE);
            return parse(new String(text, StandardCharsets.UTF_8), environment.getOrDefault("SLURMD_NODENAME", ""));
        } catch (Refusal | IllegalArgumentException _) {
            return List.of();
        }
    }

    /** Reads lines such as {@code Nodes=n[1-2] CPU_IDs=0-1 Mem=0 GRES=gpu:a100:2(IDX:0,3)}. */
    static List<String> parse(String details, String node) {
        List<String> gpus = new ArrayList<>();
        for (String line : Text.split(details, '\n')) {
            String nodes = Text.split(line.strip(), ' ').getFirst();
            if (nodes.startsWith("Nodes=")
                    && HostList.expand(nodes.substring("Nodes=".length())).contains(node)) {
                for (String resource : Text.split(line.substring(line.indexOf("GRES=") + "GRES=".length()), ')')) {
                    int indices = resource.indexOf("(IDX:");
                    if (indices > 0 && ("," + resource).contains(",gpu")) {
                        for (int index : CpuSet.parse(resource.substring(indices + "(IDX:".length()))
                                .toArray()) {
                            gpus.add(Integer.toString(index));
                        }
                    }
                }
            }
        }
        return gpus;
    }
}
