package io.gpuplace.cli.client;

import io.gpuplace.api.CoordinatorClient;
import io.gpuplace.api.CoordinatorException;
import io.gpuplace.api.JobReport;
import io.gpuplace.base.Refusal;
import java.time.Instant;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "report",
        description = "Shows what a job did with its GPUs: how it ended, what it used, and what to change.",
        footer = {
            "",
            "Examples:",
            "  gpuplace report 4711             (running or ended)",
            "  gpuplace report 4711 --by rank",
            "  gpuplace report 4711.2           (one step)"
        })
final class ReportCommand extends ClientCommand {
    private static final int MAX_IN_JSON = 4096;

    @Parameters(paramLabel = "JOB", description = "The id that the scheduler shows, or a step's.")
    private String id = "";

    @Option(names = "--attempt", paramLabel = "N", description = "An earlier attempt instead of the newest.")
    private @Nullable Integer attempt;

    @Option(names = "--by", paramLabel = "gpu|rank", description = "Only these bars, and not both.")
    private @Nullable String by;

    @Override
    int ask(CoordinatorClient client) throws CoordinatorException {
        if (by != null && !by.equals("gpu") && !by.equals("rank")) {
            throw Refusal.invalid("--by", by, "gpu or rank");
        }
        JobReport report = client.jobReport(required("JOB", id), attempt, json ? MAX_IN_JSON : ReportText.MAX_ROWS);
        print(report, () -> ReportText.of(report, !"rank".equals(by), !"gpu".equals(by), Instant.now()));
        return 0;
    }
}
