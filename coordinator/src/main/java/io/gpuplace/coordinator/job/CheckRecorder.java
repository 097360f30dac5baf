package io.gpuplace.coordinator.job;

import io.gpuplace.api.CheckResult;
import io.gpuplace.api.Limits;
import io.gpuplace.api.internal.Ranks;
import io.gpuplace.coordinator.condition.GpuConditionRepository;
import io.gpuplace.coordinator.condition.GpuSpeedRepository;
import io.gpuplace.coordinator.security.Ownership;
import io.gpuplace.coordinator.store.Transaction;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.springframework.stereotype.Service;

/** Carries the verdicts of a job's checks over to the health of its GPUs, as far as their sender is trusted. */
@Service
final class CheckRecorder {
    private final GpuConditionRepository conditions;
    private final RankRepository ranks;
    private final Ownership ownership;
    private final GpuSpeedRepository speeds;

    CheckRecorder(
            GpuConditionRepository conditions, RankRepository ranks, Ownership ownership, GpuSpeedRepository speeds) {
        this.speeds = speeds;
        this.conditions = conditions;
        this.ranks = ranks;
        this.ownership = ownership;
    }

    void record(Transaction transaction, StoredJob job, JobUpdate update, List<CheckResult> checks) {
        // The update's own ranks may not be in the database until the commit.
        Set<String> sent = new HashSet<>();
        update.ranks().forEach(batch -> batch.forEach(rank -> sent.addAll(Ranks.allGpus(rank))));
        Predicate<String> jobHad = gpu -> sent.contains(gpu) || ranks.hadGpu(job, gpu);
        String user = update.onlyUser();
        for (CheckResult check : checks) {
            // A user's figures would be the yardstick for everyone's GPUs.
            if (user == null
                    && !job.simulated()
                    && check.passed()
                    && check.name().equals("memory")) {
                speeds.record(transaction, check, modelsIn(update));
            }
            conditions.recordCheck(
                    transaction,
                    job.id(),
                    check,
                    user,
                    (verdict, failedBy) -> ownership.countsForGpu(user, verdict, failedBy, jobHad));
        }
    }

    private static Map<String, String> modelsIn(JobUpdate update) {
        Map<String, String> models = new HashMap<>();
        update.ranks()
                .forEach(batch -> batch.stream()
                        .flatMap(rank -> rank.gpus().stream())
                        .filter(gpu -> gpu.model() != null
                                && gpu.model().length() <= Limits.NAME_LENGTH
                                && gpu.model().indexOf(0) < 0)
                        .forEach(gpu -> models.put(gpu.uuid(), gpu.model())));
        return models;
    }
}
