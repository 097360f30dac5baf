package io.gpuplace.api;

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
        List<Finding> findings) {
    public Gpu {
        ranks = Lists.copyOrEmpty(ranks);
        findings = Lists.copyOrEmpty(findings);
    }
}
