package io.gpuplace.cli.check;

import io.gpuplace.api.CheckResult;
import io.gpuplace.api.Finding;
import io.gpuplace.api.Json;
import io.gpuplace.api.Placement;
import io.gpuplace.check.WorkloadResult;
import io.gpuplace.cli.output.Console;
import io.gpuplace.placement.PlacementPublisher;
import io.gpuplace.placement.collective.MpiJob;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The outcomes so far. Every rank has them, and the one with the job's map prints and publishes them. */
final class ResultReporter {
    private final Optional<Placement> map;
    private final PlacementPublisher publisher;
    private final String mpi;
    private final String transport;
    private final long seed;
    private final List<WorkloadResult> outcomes = new ArrayList<>();
    private final List<Finding> warnings = new ArrayList<>();

    ResultReporter(MpiJob job, Optional<Placement> map, boolean direct, long seed) {
        this.map = map;
        transport = direct ? "direct" : "staged";
        this.seed = seed;
        publisher = new PlacementPublisher(job.settings(), Console::warn);
        mpi = job.mpi().description();
    }

    /** It takes the place of an earlier round's. */
    void add(WorkloadResult outcome) {
        int earlier = outcomes.stream()
                .map(old -> old.result().name())
                .toList()
                .indexOf(outcome.result().name());
        if (earlier < 0) {
            outcomes.add(outcome);
        } else {
            outcomes.set(earlier, outcome);
        }
    }

    /** Adds findings that belong to no one workload. */
    void warn(List<Finding> findings) {
        warnings.addAll(findings);
    }

    Optional<CheckResult> find(String name) {
        return outcomes.stream()
                .map(WorkloadResult::result)
                .filter(result -> result.name().equals(name))
                .findFirst();
    }

    boolean passed() {
        return outcomes.stream().allMatch(outcome -> outcome.result().passed());
    }

    void print(boolean json) {
        map.map(PlacementPublisher::ended)
                .map(this::report)
                .ifPresent(report -> Console.print(json ? Json.writeIndented(report) : CheckText.of(report)));
    }

    void publish() {
        map.map(PlacementPublisher::ended).ifPresent(job -> {
            CheckReport report = report(job);
            publisher.send(job.toBuilder()
                    .checks(report.checks())
                    .findings(report.findings())
                    .build());
        });
    }

    private CheckReport report(Placement job) {
        List<Finding> findings = new ArrayList<>(job.findings());
        for (WorkloadResult outcome : outcomes) {
            outcome.findings().forEach(finding -> findings.add(finding.during(job.endedAt(), null)));
        }
        warnings.forEach(finding -> findings.add(finding.during(job.endedAt(), null)));
        List<CheckResult> checks = outcomes.stream().map(WorkloadResult::result).toList();
        return new CheckReport(
                job.id(), passed(), job.simulated(), transport, mpi, seed, checks, findings, job.ranks());
    }
}
