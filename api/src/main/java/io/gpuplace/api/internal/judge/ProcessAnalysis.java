package io.gpuplace.api.internal.judge;

import io.gpuplace.api.internal.evidence.RankProcess;
import io.gpuplace.api.internal.evidence.RankProcess.Fault;
import io.gpuplace.api.internal.evidence.RankProcess.State;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** What ranks do, as far as it shows from outside. */
final class ProcessAnalysis {
    private static final int MAX_LINES = 6;

    private final Map<Integer, RankProcess> ranks = new TreeMap<>();

    ProcessAnalysis(List<RankProcess> processes) {
        processes.forEach(process -> ranks.put(process.rank(), process));
    }

    @Nullable
    RankProcess of(int rank) {
        return ranks.get(rank);
    }

    SortedSet<Integer> that(Predicate<RankProcess> condition) {
        SortedSet<Integer> found = new TreeSet<>();
        ranks.values().stream().filter(condition).forEach(process -> found.add(process.rank()));
        return found;
    }

    SortedSet<Integer> in(State state) {
        return that(process -> process.state() == state);
    }

    SortedSet<Integer> whoseGpu(GpuState state) {
        return that(process -> GpuState.of(process) == state);
    }

    SortedSet<Integer> living() {
        return that(ProcessAnalysis::lives);
    }

    SortedSet<Integer> working() {
        return that(process -> usesStorage(process) || GpuState.of(process) == GpuState.WORKS);
    }

    boolean shareGpus() {
        List<String> uuids = ranks.values().stream()
                .map(RankProcess::gpu)
                .filter(Objects::nonNull)
                .map(RankProcess.Gpu::uuid)
                .toList();
        return uuids.stream().distinct().count() < uuids.size();
    }

    static boolean lives(RankProcess process) {
        return process.state() != State.ENDED && process.state() != State.LOST;
    }

    /** Being blocked is not enough: a driver or a file server may hold a process for good. */
    private static boolean usesStorage(RankProcess process) {
        Long rate = process.ioBytesPerSecond();
        return lives(process) && rate != null && rate >= RankProcess.MIN_IO_BYTES_PER_SECOND;
    }

    /** What follows "Rank 2" in a sentence. */
    static String activity(RankProcess process) {
        Long rate = process.ioBytesPerSecond();
        if (usesStorage(process) && rate != null) {
            return "reads or writes " + rate / 1_000_000 + " MB/s";
        }
        if (GpuState.of(process) == GpuState.WORKS) {
            return "works on its GPU";
        }
        return switch (process.state()) {
            case RUNNING -> "is busy on its CPU";
            case ASLEEP -> "is asleep";
            case BLOCKED -> "waits for storage or a driver";
            case STOPPED -> "is stopped by a signal or a debugger";
            case ENDED -> "has ended";
            case LOST -> "is on a node that has stopped reporting";
            case MIXED -> "runs and sleeps in turn";
        };
    }

    /** A line for each set of ranks that look alike, and one for each finding. */
    List<String> describe() {
        Map<String, List<Integer>> alike = new LinkedHashMap<>();
        Map<String, List<Integer>> faults = new LinkedHashMap<>();
        for (RankProcess process : ranks.values()) {
            String host = usesStorage(process)
                    ? "reading or writing"
                    : switch (process.state()) {
                        case RUNNING -> "busy on the CPU";
                        case ASLEEP -> "asleep";
                        case BLOCKED -> "waiting for storage or a driver";
                        case STOPPED -> "stopped";
                        case ENDED -> "ended";
                        case LOST -> "on a node that has stopped reporting";
                        case MIXED -> "running and sleeping in turn";
                    };
            String gpu = GpuState.of(process).description();
            alike.computeIfAbsent(host + (gpu.isEmpty() ? "" : "; " + gpu) + ".", _ -> new ArrayList<>())
                    .add(process.rank());
            for (Fault fault : process.findings()) {
                faults.computeIfAbsent(fault.message(), _ -> new ArrayList<>()).add(process.rank());
            }
        }
        List<String> lines = new ArrayList<>();
        for (Map<String, List<Integer>> groups : List.of(alike, faults)) {
            groups.entrySet().stream()
                    .limit(MAX_LINES)
                    .forEach(group ->
                            lines.add(Wording.capital(Wording.ranks(group.getValue())) + ": " + group.getKey()));
        }
        return lines;
    }
}
