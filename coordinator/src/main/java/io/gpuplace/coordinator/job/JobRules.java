package io.gpuplace.coordinator.job;

import io.gpuplace.api.GpuRef;
import io.gpuplace.api.Limits;
import io.gpuplace.api.Placement;
import io.gpuplace.api.Rank;
import io.gpuplace.coordinator.http.Problem;
import io.gpuplace.coordinator.http.Require;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** What a placement must be like to be stored. */
public final class JobRules {
    static final List<String> STATES = List.of(Placement.PLACED, Placement.RUNNING, Placement.FINISHED, Placement.LOST);

    private static final int LONGEST_LAUNCH = 500;
    private static final int LONGEST_CPU_LIST = 32 << 10;

    private JobRules() {}

    /** The state that a part stands for: {@code otherwise} if it names none and has not ended. */
    public static String stateOf(Placement part, String otherwise) {
        return Objects.requireNonNullElse(part.state(), part.endedAt() == null ? otherwise : Placement.FINISHED);
    }

    /** Checks a whole part that has its id. */
    public static void check(Placement part) {
        checkHead(part);
        checkRanks(part.ranks(), 0, part.size(), new BitSet());
    }

    static void checkHead(Placement head) {
        Require.id("id", head.id());
        Require.between("size", head.size(), 1, Limits.RANKS);
        Require.line("launch", head.launch(), LONGEST_LAUNCH);
        Require.optionalName("launcher", head.launcher());
        Require.optionalName("user", head.user());
        Require.oneOf("state", head.state(), STATES);
        Require.time("startedAt", head.startedAt());
        Require.time("endedAt", head.endedAt());
        Require.findings(head.findings());
        Require.each("checks", head.checks(), 0, check -> {
            Require.name("name", check.name());
            Require.each("gpus", check.gpus(), 0, verdict -> {
                Require.name("uuid", verdict.uuid());
                Require.optionalName("node", verdict.node());
                Require.message("message", verdict.message());
            });
        });
    }

    /** Checks a stretch of ranks, and adds their numbers to those that are {@code taken}. */
    static void checkRanks(List<Rank> ranks, int first, int size, BitSet taken) {
        Require.each("ranks", ranks, first, rank -> {
            Require.between("rank", rank.rank(), 0, size - 1L);
            if (taken.get(rank.rank())) {
                throw Problem.invalid("rank", rank.rank() + " is listed twice");
            }
            taken.set(rank.rank());
            Require.id("node", rank.node());
            Require.between("localRank", rank.localRank(), 0, Limits.RANKS - 1L);
            Require.memory(rank.memory());
            checkGpus("gpus", rank.gpus());
            checkCpus("cpus", rank.cpus());
            Rank.Seen seen = rank.seen();
            if (seen != null) {
                checkGpus("seen.gpus", seen.gpus());
                checkCpus("seen.cpus", seen.cpus());
            }
        });
    }

    private static void checkGpus(String field, List<GpuRef> gpus) {
        if (gpus.size() > Limits.GPUS_PER_NODE) {
            throw Problem.invalid(field, "holds more than " + Limits.GPUS_PER_NODE + " GPUs");
        }
        Require.each(field, gpus, 0, gpu -> Require.name("uuid", gpu.uuid()));
    }

    private static void checkCpus(String field, @Nullable String cpus) {
        if (cpus != null
                && (cpus.length() > LONGEST_CPU_LIST
                        || !cpus.chars().allMatch(c -> c == ',' || c == '-' || (c >= '0' && c <= '9')))) {
            throw Problem.invalid(field, "must be a CPU list such as 16-31,144-159");
        }
    }
}
