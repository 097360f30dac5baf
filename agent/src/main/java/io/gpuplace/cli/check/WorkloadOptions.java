package io.gpuplace.cli.check;

import io.gpuplace.api.internal.Spelling;
import io.gpuplace.api.internal.fabric.FabricTree;
import io.gpuplace.base.Refusal;
import io.gpuplace.base.Text;
import io.gpuplace.base.settings.Setting;
import io.gpuplace.base.settings.Settings;
import io.gpuplace.check.Precision;
import io.gpuplace.check.Workload;
import io.gpuplace.check.allreduce.AllreduceCheck;
import io.gpuplace.check.allreduce.NcclCheck;
import io.gpuplace.check.bcast.BroadcastCheck;
import io.gpuplace.check.jacobi.JacobiCheck;
import io.gpuplace.check.mapreduce.MapReduceCheck;
import io.gpuplace.check.memory.MemoryCheck;
import io.gpuplace.check.pairs.ExchangeProbe;
import io.gpuplace.check.pairs.NcclProbe;
import io.gpuplace.check.pairs.PairProbe;
import io.gpuplace.check.pairs.PairsCheck;
import io.gpuplace.cli.client.FabricLookup;
import io.gpuplace.system.nccl.Nccl;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Which workloads to run, and how large. Where the help gives two defaults, the second is for simulated GPUs. */
final class WorkloadOptions {
    private static final List<String> NAMES = List.of("memory", "bcast", "allreduce", "jacobi", "mapreduce", "nccl");
    private static final long MAX_SIZE = 1L << 42;
    private static final int MAX_REPEATS = 1_000_000;

    @Parameters(
            paramLabel = "CHECK",
            description = "Any of memory, bcast, allreduce, jacobi, mapreduce and nccl (all but nccl).")
    private List<String> names = new ArrayList<>();

    @Option(
            names = "--pairs",
            description = "Test the nodes in pairs, to find a slow or faulty node or uplink; with nccl, through NCCL.")
    private boolean pairs;

    @Option(
            names = "--memory",
            paramLabel = "PERCENT",
            description = "memory: the share of free memory to test (90%%).")
    private String memory = "90";

    @Option(
            names = "--length",
            paramLabel = "SIZE",
            description = "bcast, --pairs: the buffer's size (256M; simulated 4M).")
    private @Nullable String length;

    @Option(
            names = "--segment",
            paramLabel = "SIZE",
            description = "The size of a pipelined message (2M staged, 16M direct; simulated 256K).")
    private @Nullable String segment;

    @Option(
            names = "--elements",
            paramLabel = "N",
            description = "allreduce, nccl: the floats to sum, up to 2^28 (2^26; simulated 2^17).")
    private @Nullable String elements;

    @Option(
            names = "--grid",
            paramLabel = "N|WxH",
            description = "jacobi: the cells across and down (8192; simulated 256).")
    private @Nullable String grid;

    @Option(
            names = "--iterations",
            paramLabel = "N",
            description = "jacobi: the sweeps (100; 5000 in a burn-in; simulated 20).")
    private @Nullable String iterations;

    @Option(
            names = "--precision",
            paramLabel = "single|double|both",
            description = "jacobi: the kind of number (both).")
    private String precision = "both";

    @Option(
            names = "--input",
            paramLabel = "FILE",
            description = "mapreduce: count this file's words, not generated text.")
    private @Nullable Path input;

    @Option(
            names = "--text",
            paramLabel = "SIZE",
            description = "mapreduce: the text to generate for each rank (32M; simulated 128K).")
    private @Nullable String text;

    @Option(
            names = "--chunk",
            paramLabel = "SIZE",
            description = "mapreduce: the most text on a GPU at once (32M; simulated 32K).")
    private @Nullable String chunk;

    @Option(names = "--repeats", paramLabel = "N", description = "The timed runs of each copy, broadcast and sum (5).")
    private String repeats = "5";

    private @Nullable FabricTree fabric;

    private String sweeps = "100";

    /** The other workloads leave the GPU waiting for the host most of the time, so the solver gets most of each round. */
    void lengthenForBurnIn() {
        sweeps = "5000";
    }

    /**
     * The chosen workloads, in order.
     *
     * @throws Refusal if any option is malformed, also one of a workload that was not chosen
     */
    List<Workload> workloads(Settings settings, boolean simulated, boolean direct, long seed) {
        String defaultSegment = simulated ? "256K" : direct ? "16M" : "2M";
        int runs = (int) SizeOption.count("--repeats", repeats, MAX_REPEATS);
        long segmentBytes = SizeOption.size("--segment", or(segment, defaultSegment), MAX_SIZE);
        long bytes = SizeOption.size("--length", or(length, simulated ? "4M" : "256M"), MAX_SIZE);
        long floats =
                SizeOption.count("--elements", or(elements, simulated ? "2^17" : "2^26"), AllreduceCheck.MAX_ELEMENTS);
        NcclCheck nccl = new NcclCheck(settings.text(Setting.NCCL_LIBRARY).orElse(Nccl.SONAME), floats, runs, seed);
        List<Workload> all = List.of(
                new MemoryCheck((int) SizeOption.count("--memory", memory.replaceFirst("%$", ""), 100), runs, seed),
                new BroadcastCheck(bytes, segmentBytes, runs, seed),
                new AllreduceCheck(floats, segmentBytes, runs, seed),
                jacobi(simulated, seed),
                new MapReduceCheck(
                        input,
                        SizeOption.size("--text", or(text, simulated ? "128K" : "32M"), MAX_SIZE),
                        SizeOption.size("--chunk", or(chunk, simulated ? "32K" : "32M"), MapReduceCheck.MAX_CHUNK),
                        segmentBytes,
                        seed),
                nccl);
        List<Workload> chosen = new ArrayList<>();
        names.stream().distinct().forEach(name -> chosen.add(all.get(indexOf(name))));
        if (pairs) {
            PairProbe probe =
                    chosen.remove(nccl) ? new NcclProbe(nccl) : new ExchangeProbe(bytes, segmentBytes, runs, seed);
            chosen.add(new PairsCheck(probe, () -> fabric(settings)));
        }
        return chosen.isEmpty() ? all.subList(0, NAMES.indexOf("nccl")) : chosen;
    }

    /** Refuses what is wrong with the options or the input, before any rank has been placed. */
    void validate(Settings settings) {
        var _ = workloads(settings, false, false, 0);
        if (input != null) {
            if (text != null) {
                throw Refusal.badInput("--text sizes generated text, so it can't go with --input.");
            }
            MapReduceCheck.requireReadable(input);
        }
    }

    /** A burn-in asks in every round. */
    private FabricTree fabric(Settings settings) {
        if (fabric == null) {
            fabric = FabricLookup.fabric(settings);
        }
        return fabric;
    }

    private JacobiCheck jacobi(boolean simulated, long seed) {
        String[] sides =
                or(grid, simulated ? "256" : "8192").toLowerCase(Locale.ROOT).split("x", 2);
        List<Precision> precisions = switch (precision) {
            case "single" -> List.of(Precision.SINGLE);
            case "double" -> List.of(Precision.DOUBLE);
            case "both" -> List.of(Precision.values());
            default -> throw Refusal.invalid("--precision", precision, "single, double or both");
        };
        int width = (int) SizeOption.count("a side of --grid", sides[0], JacobiCheck.MAX_SIDE);
        if (width < 3) {
            throw Refusal.badInput("--grid must be at least 3 cells wide, since its first and last columns are fixed.");
        }
        return new JacobiCheck(
                width,
                (int) SizeOption.count("a side of --grid", sides[sides.length - 1], JacobiCheck.MAX_SIDE),
                (int) SizeOption.count("--iterations", or(iterations, simulated ? "20" : sweeps), MAX_REPEATS),
                precisions,
                seed);
    }

    private static int indexOf(String name) {
        if (!NAMES.contains(name)) {
            throw Refusal.badInput("there is no check " + Text.quote(name) + ". "
                    + Spelling.didYouMean(name, NAMES).orElse("Choose from " + String.join(", ", NAMES) + "."));
        }
        return NAMES.indexOf(name);
    }

    private static String or(@Nullable String given, String otherwise) {
        return Objects.requireNonNullElse(given, otherwise);
    }
}
