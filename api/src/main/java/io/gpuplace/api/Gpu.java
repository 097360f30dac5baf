package io.gpuplace.api;

import com.fasterxml.jackson.annotation.JsonInclude;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A GPU now.
 *
 * @param health null if neither an agent nor a check has judged it
 * @param reading null if no agent reports it
 * @param ranks those that run on it
 * @param findings the open ones
 * @param ranksUnknown true if nobody can tell what runs on it now, as when its node is silent
 * @param lastSeenRanks those that ran on it when that was last known
 * @param privateJobs true if other users' jobs are left out, whether or not there are any
 */
public record Gpu(
        String uuid,
        @Nullable String node,
        @Nullable String health,
        boolean simulated,
        @Nullable Instant lastReportAt,
        @Nullable GpuReading reading,
        @Nullable Cordon cordon,
        List<GpuUse> ranks,
        List<Finding> findings,
        @Nullable Boolean ranksUnknown,
        @JsonInclude(JsonInclude.Include.NON_EMPTY) List<GpuUse> lastSeenRanks,
        @Nullable Boolean privateJobs) {
    public Gpu {
        ranks = Lists.copyOrEmpty(ranks);
        findings = Lists.copyOrEmpty(findings);
        lastSeenRanks = Lists.copyOrEmpty(lastSeenRanks);
    }

    /** The constructor of release 0.1.0. */
    public Gpu(
            String uuid,
            @Nullable String node,
            @Nullable String health,
            boolean simulated,
            @Nullable Instant lastReportAt,
            @Nullable GpuReading reading,
            @Nullable Cordon cordon,
            List<GpuUse> ranks,
            List<Finding> findings) {
        this(uuid, node, health, simulated, lastReportAt, reading, cordon, ranks, findings, null, List.of(), null);
    }
}
