package io.gpuplace.cli.client;

import io.gpuplace.api.CoordinatorClient;
import io.gpuplace.api.CoordinatorException;
import io.gpuplace.api.JobReport;
import io.gpuplace.api.JobSummary;
import io.gpuplace.base.Pause;
import io.gpuplace.base.Refusal;
import io.gpuplace.base.settings.Settings;
import io.gpuplace.cli.output.Console;
import io.gpuplace.placement.hook.JobOutput;
import java.time.Duration;
import java.time.Instant;

/** Appends a job's report to its output. No job and no node fails for that. */
public final class EpilogReport {
    private static final Duration TIMEOUT = Duration.ofSeconds(3);

    /** The nodes are not given to the next job meanwhile. An agent tells of an end within a second or two. */
    private static final Duration MAX_WAIT = Duration.ofSeconds(5);

    private static final Duration PAUSE = Duration.ofMillis(500);

    private EpilogReport() {}

    public static void append(Settings settings) {
        try {
            JobOutput output = JobOutput.of(settings.environment()).orElse(null);
            if (output != null) {
                // As the job's user, so that the report holds nothing that private jobs would hide from them.
                String uid = settings.environment().get("SLURM_JOB_UID");
                String job = settings.environment().getOrDefault("SLURM_JOB_ID", "");
                JobReport report = ClientCommand.withClient(settings, TIMEOUT, uid, client -> await(client, job));
                output.append("\n" + ReportText.of(report, true, true, Instant.now()) + "\n");
            }
        } catch (Refusal failure) {
            Console.warn("the report was not added to the job's output: " + failure.getMessage());
        }
    }

    private static JobReport await(CoordinatorClient client, String job) throws CoordinatorException {
        long deadline = System.nanoTime() + MAX_WAIT.toNanos();
        while (true) {
            boolean lastTry = System.nanoTime() - deadline >= 0;
            try {
                JobReport report = client.jobReport(job, null, ReportText.MAX_ROWS);
                if (lastTry || isComplete(report)) {
                    return report;
                }
            } catch (CoordinatorException failure) {
                // Where the hooks don't publish, the agent may have yet to tell of a short job at all.
                if (lastTry || failure.status() != 404) {
                    throw failure;
                }
            }
            Pause.of(PAUSE);
        }
    }

    /** Whether the agents have told of its end. The hooks' own word for that comes without figures. */
    private static boolean isComplete(JobReport report) {
        JobSummary step = report.step();
        Instant end = report.endedAt();
        Instant measured = report.measuredUntil();
        return end != null
                && measured != null
                && !measured.plus(PAUSE).isBefore(end)
                && (step == null || (step.endedAt() != null && step.endEstimated() == null));
    }
}
