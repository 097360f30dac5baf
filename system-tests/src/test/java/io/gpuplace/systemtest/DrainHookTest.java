package io.gpuplace.systemtest;

import static io.gpuplace.systemtest.support.StandIn.uuid;
import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.systemtest.support.Run;
import io.gpuplace.systemtest.support.StandIn;
import io.gpuplace.systemtest.support.Tree;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The hooks' calls to Slurm, with scripts for its commands, so that another's drain can come at a chosen moment. */
class DrainHookTest {
    @TempDir
    Path folder;

    private StandIn node;

    @BeforeEach
    void start() throws IOException {
        node = new StandIn(folder, "");
        script("sinfo", "echo sinfo >>calls; echo \"gpu:1 $(head -n 1 reasons)\"; sed -i 1d reasons");
        script("scontrol", "(IFS='|'; printf '%s\\n' \"$*\") >>calls");
    }

    private void script(String name, String text) throws IOException {
        Path file = Files.createDirectories(folder.resolve("bin")).resolve(name);
        Files.writeString(file, "#!/bin/sh\ncd " + folder + "\n" + text + "\n");
        Files.setAttribute(file, "unix:mode", 0755);
    }

    /** @param reasons the node's, at each call of sinfo */
    private List<String> calls(String hook, String... reasons) throws IOException {
        Files.write(folder.resolve("reasons"), List.of(reasons));
        Files.writeString(folder.resolve("calls"), "");
        new Run(Tree.HOME + "/share/slurm/" + hook)
                .with(node.environment())
                .with("PATH", folder + "/bin:" + System.getenv("PATH"))
                .with("SLURMD_NODENAME", "n1")
                .with("SLURM_JOB_ID", 7)
                .with("CUDA_VISIBLE_DEVICES", 0)
                .with("GPUPLACE_HOOK_DRAIN", 1)
                .succeed();
        return Files.readAllLines(folder.resolve("calls"));
    }

    @Test
    void aDrainThatComesDuringTheLookIsNotUndone() throws IOException {
        assertThat(calls("health-check", "none", "gpuplace: new")).containsExactly("sinfo");
        assertThat(calls("health-check", "gpuplace: old", "gpuplace: new")).containsOnly("sinfo");
        assertThat(calls("health-check", "gpuplace: old", "gpuplace: old"))
                .endsWith("update|NodeName=n1|State=UNDRAIN");
    }

    @Test
    void theEpilogOfAWellNodeLeavesSlurmAlone() throws IOException {
        assertThat(calls("epilog", "gpuplace: old", "gpuplace: old")).isEmpty();
    }

    @Test
    void aCordonsWordsStayOneArgument() throws IOException {
        Path own = Files.createDirectories(folder.resolve("state/gpuplace-" + Files.getAttribute(folder, "unix:uid")));
        Files.writeString(
                own.resolve("health"),
                "health version=1 boot=any\ncordoned gpu=" + uuid(0) + " reason=$(echo%20x)%20*%20\"%20State=RESUME\n");

        assertThat(calls("epilog", "none"))
                .containsExactly(
                        "sinfo",
                        "update|NodeName=n1|State=DRAIN|Reason=gpuplace: gpu-cordoned: GPU 0 (" + uuid(0)
                                + ") $(echo x) * \" State=RESUME");
    }
}
