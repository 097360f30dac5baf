package io.gpuplace.placement.hook;

import io.gpuplace.base.Refusal;
import io.gpuplace.job.Scontrol;
import io.gpuplace.system.linux.Programs;
import io.gpuplace.system.linux.Users;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;

/** The file that a batch job's output went to, as the epilog sees it. */
public record JobOutput(String path, long uid, long gid) {
    private static final Duration TIMEOUT = Duration.ofSeconds(10);
    private static final int MAX_COMPLAINT_BYTES = 1000;

    /** Empty unless the job had a batch script, and that ran on this node. */
    public static Optional<JobOutput> of(Map<String, String> environment) {
        long uid = Users.parseId(environment.getOrDefault("SLURM_JOB_UID", "")).orElse(-1);
        long gid = Users.parseId(environment.getOrDefault("SLURM_JOB_GID", "")).orElse(-1);
        return Scontrol.job(environment.getOrDefault("SLURM_JOB_ID", ""), environment)
                .flatMap(job -> job.batchOutputOn(environment.getOrDefault("SLURMD_NODENAME", "")))
                .filter(_ -> uid >= 0 && gid >= 0)
                .map(path -> new JobOutput(path, uid, gid));
    }

    /**
     * With the user's rights, since the path is theirs to choose. It makes no file.
     *
     * @throws Refusal if that fails
     */
    public void append(String text) {
        try {
            Path input = Files.createTempFile("gpuplace-report", "");
            try {
                Files.writeString(input, text);
                var dd = new ProcessBuilder(
                        "setpriv",
                        "--reuid=" + uid,
                        "--regid=" + gid,
                        "--init-groups",
                        "--reset-env",
                        "dd",
                        "of=" + path,
                        "oflag=append,nonblock",
                        "conv=nocreat,notrunc",
                        "status=none");
                byte[] complaint = Programs.output(
                        dd.redirectInput(input.toFile()).redirectErrorStream(true), MAX_COMPLAINT_BYTES, TIMEOUT);
                if (complaint.length > 0) {
                    throw Refusal.missing(new String(complaint, StandardCharsets.UTF_8).strip());
                }
            } finally {
                Files.delete(input);
            }
        } catch (IOException failure) {
            throw Refusal.missing(Refusal.reason(failure) + ".");
        }
    }
}
