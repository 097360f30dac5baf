package io.gpuplace.coordinator;

import io.gpuplace.api.GpuReading;
import io.gpuplace.api.GpuRef;
import io.gpuplace.api.Memory;
import io.gpuplace.api.NodeReport;
import io.gpuplace.api.Placement;
import io.gpuplace.api.Rank;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Documents to start from. A node's GPUs are named after it: {@code n1-0}, {@code n1-1}. */
final class Samples {
    private Samples() {}

    static Rank.Builder rank(int rank, String node, int localRank) {
        return Rank.builder(rank, node, localRank)
                .gpus(List.of(GpuRef.of(node + "-" + localRank)))
                .planned(true);
    }

    static Placement.Builder job(String id, int size, String state, Rank.Builder... ranks) {
        return Placement.builder(size)
                .id(id)
                .launch("L")
                .user("ann")
                .state(state)
                .ranks(Stream.of(ranks).map(Rank.Builder::build).toList());
    }

    /** Eight ranks a node. */
    static Placement wholeJob(String id, int size) {
        return job(id, size, Placement.FINISHED)
                .ranks(IntStream.range(0, size)
                        .mapToObj(rank -> rank(rank, "n" + rank / 8, rank % 8).build())
                        .toList())
                .build();
    }

    static NodeReport.Builder report(String node, long sequence, Placement.Builder... jobs) {
        return NodeReport.builder("boot", sequence, 10)
                .gpus(List.of(gpu(node, 0).build(), gpu(node, 1).build()))
                .jobs(Stream.of(jobs).map(Placement.Builder::build).toList());
    }

    static GpuReading.Builder gpu(String node, int index) {
        return GpuReading.builder(node + "-" + index).index(index).model("H200").memory(Memory.of(100, 1000));
    }

    static Memory used(long bytes) {
        return new Memory(bytes, null, null);
    }
}
