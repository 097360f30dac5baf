package io.gpuplace.api;

import java.util.List;

/**
 * What happened on a GPU, newest first.
 *
 * @param truncated whether a list was cut at the limit; ask again with an earlier {@code until}
 */
public record GpuHistory(
        String uuid, List<GpuUse> ranks, List<Finding> findings, List<XidEvent> xids, boolean truncated) {
    public GpuHistory {
        ranks = Lists.copyOrEmpty(ranks);
        findings = Lists.copyOrEmpty(findings);
        xids = Lists.copyOrEmpty(xids);
    }
}
