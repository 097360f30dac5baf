package io.gpuplace.api;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What one node's part of a launch has used so far. Each replaces the one before it.
 *
 * @param samples how many went into it; one with fewer than the coordinator holds is ignored
 * @param until the time of the last of them
 * @param gpus an allocation's time on a GPU goes to just one of its parts: to {@code ID.extern} if that has the GPU, and
 *     else to the oldest step that does
 */
public record PartUsage(long samples, Instant until, List<OfRank> ranks, List<OfGpu> gpus) {

    public PartUsage {
        ranks = Lists.copyOrEmpty(ranks);
        gpus = Lists.copyOrEmpty(gpus);
    }

    public record OfRank(int rank, Usage usage) {}

    public record OfGpu(String uuid, @Nullable Integer index, Usage usage) {}
}
