package io.gpuplace.coordinator.job;

import io.gpuplace.api.Outcome;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;

/** How a Kubernetes job ended. Nobody tells of the job itself, so it follows from its steps: each pod, and each launch. */
final class PodOutcomes {
    private PodOutcomes() {}

    /** The pods' word comes first. One that was deleted has none, and an MPIJob's workers always are. */
    static ExitResult of(String id, List<StoredJob> steps) {
        Map<Boolean, List<StoredJob>> byKind = steps.stream()
                .collect(Collectors.partitioningBy(step -> step.id().equals(id + ".extern")));
        ExitResult ofPods = ofLast(Objects.requireNonNull(byKind.get(true)));
        ExitResult ofLaunches = ofLast(Objects.requireNonNull(byKind.get(false)));
        return ofPods.isKnown() ? ofPods : wasStopped(ofLaunches) ? ExitResult.NONE : ofLaunches;
    }

    /** One failure is enough, and success takes them all. What had ended before the last began was tried again. */
    private static ExitResult ofLast(List<StoredJob> steps) {
        Instant lastStart = steps.stream()
                .map(StoredJob::startedAt)
                .max(Comparator.naturalOrder())
                .orElse(Instant.MIN);
        List<ExitResult> results = steps.stream()
                .filter(step ->
                        endOf(step).isAfter(lastStart) || step.startedAt().equals(lastStart))
                .sorted(Comparator.comparing(PodOutcomes::endOf))
                .map(StoredJob::result)
                .toList();
        ExitResult worst = results.stream().reduce(ExitResult.NONE, ExitResult::merge);
        return Outcome.COMPLETED.equals(worst.outcome()) && !results.stream().allMatch(ExitResult::isKnown)
                ? ExitResult.NONE
                : worst;
    }

    private static Instant endOf(StoredJob step) {
        End end = step.end();
        return end == null ? step.startedAt() : end.at();
    }

    /** By SIGKILL or SIGTERM, as deleting a pod does to its ranks, which is no failure of theirs. */
    private static boolean wasStopped(ExitResult result) {
        return Outcome.FAILED.equals(result.outcome())
                && (Objects.equals(result.signal(), 9) || Objects.equals(result.signal(), 15));
    }
}
