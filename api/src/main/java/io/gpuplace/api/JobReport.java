package io.gpuplace.api;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How an allocation or one of its steps ended, what it used, and what to change.
 *
 * @param id the one that {@code squeue} shows, or the step's
 * @param serial that of the allocation
 * @param outcome one of the constants of {@link Outcome}, once it has finished
 * @param gpuSeconds its time so far, times its GPUs
 * @param usedGpuSeconds of those, the ones in which a kernel ran. Null if none were measured, and for a step of a
 *     scheduler's job, since GPU time is counted on the allocation.
 * @param idleGpuSeconds the measured ones in which none did. What is neither used nor idle is unknown.
 * @param measuredUntil the figures of a running job can be some minutes old
 * @param usage over all its GPUs, or for a step over all its ranks: percentages and memory are those of one, and the rest
 *     are sums
 * @param step the launch whose ranks these are: of an allocation, that with the most rank time
 * @param gpus in a large job, only the least and the most busy; none for a step of a scheduler's job
 * @param ranks in a large job, likewise
 * @param findings the job's own, and those of its GPUs and nodes while it ran; the worst first
 * @param fabric how that launch's nodes lie on the fabric; null if that is unknown, or no ranks were asked for
 * @param truncated whether any list was cut
 */
public record JobReport(
        String id,
        int attempt,
        @Nullable Long serial,
        @Nullable String name,
        @Nullable String user,
        @Nullable String account,
        String state,
        @Nullable String outcome,
        @Nullable Integer exitStatus,
        @Nullable Integer signal,
        Instant startedAt,
        @Nullable Instant endedAt,
        @Nullable Boolean endEstimated,
        boolean simulated,
        int nodeCount,
        int gpuCount,
        double gpuSeconds,
        @Nullable Double usedGpuSeconds,
        @Nullable Double idleGpuSeconds,
        @Nullable Instant measuredUntil,
        @Nullable Usage usage,
        @Nullable JobSummary step,
        @Nullable Spread gpuSpread,
        @Nullable Spread rankSpread,
        List<OfGpu> gpus,
        List<OfRank> ranks,
        List<Finding> findings,
        List<XidEvent> xids,
        List<Advice> advice,
        @Nullable FabricAudit fabric,
        boolean truncated) {

    public JobReport {
        gpus = Lists.copyOrEmpty(gpus);
        ranks = Lists.copyOrEmpty(ranks);
        findings = Lists.copyOrEmpty(findings);
        xids = Lists.copyOrEmpty(xids);
        advice = Lists.copyOrEmpty(advice);
    }

    public record OfGpu(
            String node,
            String uuid,
            @Nullable Integer index,
            @Nullable Usage usage) {}

    /** The fields but for {@code usage} are those of a {@link Rank}. */
    public record OfRank(
            int rank,
            String node,
            List<GpuRef> gpus,
            @Nullable String state,
            @Nullable Instant startedAt,
            @Nullable Instant endedAt,
            @Nullable Boolean endEstimated,
            @Nullable Integer exitStatus,
            @Nullable Integer signal,
            @Nullable Usage usage) {

        public OfRank {
            gpus = Lists.copyOrEmpty(gpus);
        }
    }

    /** The quartiles of the mean utilisation, in percent, over the {@code count} for which it is known. */
    public record Spread(
            int count, double min, double lowerQuartile, double median, double upperQuartile, double max) {}

    /** @param code stable, for programs */
    public record Advice(String code, String message) {}
}
