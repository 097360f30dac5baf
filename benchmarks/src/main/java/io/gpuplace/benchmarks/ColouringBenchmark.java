package io.gpuplace.benchmarks;

import io.gpuplace.assign.NodeColours;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** Sorting and colouring the names of ranks that are dealt to nodes of eight in random order. */
@State(Scope.Benchmark)
public class ColouringBenchmark {
    @Param({"10000", "100000", "1000000"})
    public int ranks;

    private final List<String> keys = new ArrayList<>();

    private final List<String> received = new ArrayList<>();

    @Setup
    public void name() {
        for (int rank = 0; rank < ranks; rank++) {
            keys.add(NodeColours.key(
                    "gpu-node-" + rank / 8 + ".cluster.example",
                    new UUID(rank / 8 * 0x9e3779b97f4a7c15L, rank / 8).toString()));
        }
        Collections.shuffle(keys, new Random(1));
    }

    /** Fresh copies, as the allgather gives them: a string remembers its hash. */
    @Setup(Level.Invocation)
    public void receive() {
        received.clear();
        keys.forEach(key -> received.add(String.valueOf(key.toCharArray())));
        // A job does this once, so it has no earlier round's garbage to collect.
        System.gc();
    }

    @Benchmark
    public NodeColours colour() {
        return new NodeColours(received);
    }

    /** The baseline: a plain sort of the same names, which grows as n log n. */
    @Benchmark
    public List<String> sort() {
        List<String> names = new ArrayList<>(received);
        names.sort(null);
        return names;
    }
}
