package io.gpuplace.coordinator;

import io.gpuplace.api.AllocationRef;
import io.gpuplace.api.NodeReport;
import io.gpuplace.api.Outcome;
import io.gpuplace.api.PartUsage;
import io.gpuplace.api.Placement;
import io.gpuplace.api.Usage;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.function.IntBinaryOperator;
import java.util.stream.IntStream;

/**
 * A finished Slurm job of two hours and one step, with a GPU for each rank, half of whose memory it uses.
 *
 * @param busy the utilisation of a rank in a minute; negative if the rank has not opened its GPU
 */
record MeasuredJob(String id, String user, int size, int ranksPerNode, Instant end, IntBinaryOperator busy) {
    private static final int MINUTES = 120;
    private static final int SECONDS = 60 * MINUTES;
    private static final long GPU_BYTES = 80L << 30;

    int nodes() {
        return Math.ceilDiv(size, ranksPerNode);
    }

    String node(int index) {
        return "n" + id + "-" + index;
    }

    NodeReport.Builder report(int node) {
        int first = node * ranksPerNode;
        List<Integer> ranks = IntStream.range(first, Math.min(size, first + ranksPerNode))
                .boxed()
                .toList();
        var usage = new PartUsage(
                SECONDS,
                end,
                ranks.stream()
                        .map(rank -> new PartUsage.OfRank(rank, usage(rank)))
                        .toList(),
                ranks.stream()
                        .map(rank -> new PartUsage.OfGpu(node(node) + "-" + (rank - first), rank - first, usage(rank)))
                        .toList());
        Placement.Builder part = Samples.job(id + ".0", size, Placement.FINISHED)
                .user(user)
                .allocation(new AllocationRef("slurm", id, null, null, 0, "train", "physics"))
                .startedAt(end.minusSeconds(SECONDS))
                .endedAt(end)
                .endEstimated(false)
                .outcome(Outcome.COMPLETED)
                .ranks(ranks.stream()
                        .map(rank ->
                                Samples.rank(rank, node(node), rank - first).build())
                        .toList())
                .usage(usage);
        return Samples.report(node(node), 1, part);
    }

    private Usage usage(int rank) {
        boolean unused = busy.applyAsInt(rank, 0) < 0;
        List<Integer> points = IntStream.range(0, MINUTES)
                .mapToObj(minute -> Math.max(0, busy.applyAsInt(rank, minute)))
                .toList();
        var figures = points.stream().mapToInt(point -> point).summaryStatistics();
        long bytes = unused ? 0 : GPU_BYTES / 2;
        return new Usage(
                SECONDS,
                figures.getAverage(),
                (double) figures.getMax(),
                bytes,
                bytes,
                GPU_BYTES,
                null,
                null,
                null,
                500.0 * SECONDS,
                null,
                null,
                unused ? SECONDS : 0.0,
                null,
                null,
                new Usage.Timeline(
                        end.minusSeconds(SECONDS), 60, points, Collections.nCopies(MINUTES, unused ? 0 : 50)));
    }
}
