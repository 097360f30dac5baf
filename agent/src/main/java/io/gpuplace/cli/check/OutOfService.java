package io.gpuplace.cli.check;

import io.gpuplace.api.CheckResult;
import io.gpuplace.api.Finding;
import io.gpuplace.base.Line;
import io.gpuplace.base.Refusal;
import io.gpuplace.check.RankGroup;
import io.gpuplace.cli.output.Console;
import io.gpuplace.machine.GpuDevice;
import io.gpuplace.placement.claim.FailedChecks;
import io.gpuplace.placement.claim.HealthFile;
import io.gpuplace.placement.collective.PlacedRank;
import io.gpuplace.plan.GpuRestriction;
import io.gpuplace.system.node.LocalNode;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;

/** How a check treats GPUs that launches avoid, and how its verdicts make them so. */
final class OutOfService {
    private OutOfService() {}

    /** A GPU that has failed a check is always tested, since passing is its way back. */
    static Set<GpuRestriction.Kind> tested(boolean includeCordoned) {
        return includeCordoned
                ? Set.of(
                        GpuRestriction.Kind.FAILED,
                        GpuRestriction.Kind.CORDONED,
                        GpuRestriction.Kind.UNHEALTHY,
                        GpuRestriction.Kind.DEGRADED)
                : Set.of(GpuRestriction.Kind.FAILED);
    }

    /** Collective. A warning for each GPU that was granted, and passed over for its cordon or its health. */
    static List<Finding> untested(PlacedRank rank, RankGroup group, Set<GpuRestriction.Kind> tested) {
        LocalNode node = rank.localNode();
        List<Line> own = new ArrayList<>();
        rank.slot().gpus().forEach(gpu -> own.add(new Line("used").with("gpu", gpu.uuid())));
        for (GpuRestriction restriction :
                HealthFile.read(node.stateDirectory(), node.proc().bootId())) {
            for (GpuDevice gpu : rank.context().grant().gpus()) {
                if (gpu.uuid().equals(restriction.gpu())
                        && restriction.kind().isOutOfService()
                        && !tested.contains(restriction.kind())) {
                    own.add(new Line("barred")
                            .with("gpu", gpu.uuid())
                            .with("node", rank.node())
                            .with("why", gpu.label() + " was not tested, since it " + restriction.reason()));
                }
            }
        }
        List<Line> all = group.allgather(own);
        Set<String> mentioned = all.stream()
                .filter(line -> line.kind().equals("used"))
                .map(line -> line.text("gpu"))
                .collect(Collectors.toCollection(HashSet::new));
        List<Finding> warnings = new ArrayList<>();
        for (Line line : all) {
            if (mentioned.add(line.text("gpu"))) {
                warnings.add(Finding.warning("gpu-not-checked", line.text("why") + ". --include-cordoned tests it.")
                        .onNode(line.text("node"))
                        .onGpu(line.text("gpu")));
            }
        }
        return warnings;
    }

    /** Notes the verdicts on this rank's GPUs on its node, where launches and the resident agent read them. */
    static void note(PlacedRank rank, CheckResult check) {
        LocalNode node = rank.localNode();
        for (GpuDevice gpu : rank.slot().gpus()) {
            List<CheckResult.Verdict> verdicts = check.gpus().stream()
                    .filter(verdict -> verdict.uuid().equals(gpu.uuid().text()))
                    .toList();
            // Where ranks share a GPU, one failure outweighs their passes.
            CheckResult.Verdict failure = verdicts.stream()
                    .filter(verdict -> !verdict.passed())
                    .findFirst()
                    .orElse(null);
            try {
                if (failure != null) {
                    FailedChecks.add(
                            node.stateDirectory(),
                            node.proc().bootId(),
                            new FailedChecks.Failure(
                                    gpu.uuid(),
                                    check.name(),
                                    Instant.now(),
                                    Objects.requireNonNullElse(failure.message(), "")));
                } else if (!verdicts.isEmpty()) {
                    FailedChecks.remove(node.stateDirectory(), gpu.uuid(), check.name());
                }
            } catch (IOException | Refusal unwritable) {
                Console.warn("launches won't know that " + gpu.label() + " has failed: " + unwritable.getMessage());
            }
        }
    }
}
