package io.gpuplace.coordinator.job;

import io.gpuplace.api.AllocationRef;
import io.gpuplace.api.GpuRef;
import io.gpuplace.api.JobQuery;
import io.gpuplace.api.Limits;
import io.gpuplace.api.Placement;
import io.gpuplace.api.Rank;
import io.gpuplace.coordinator.http.ProblemException;
import io.gpuplace.coordinator.http.Validate;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Refuses a placement that cannot be stored, and names the field at fault. */
public final class JobValidator {
    static final List<String> STATES = List.of(Placement.PLACED, Placement.RUNNING, Placement.FINISHED, Placement.LOST);

    static final int MAX_PER_PAGE = 1000;

    private static final int MAX_RESTARTS = 1_000_000;
    private static final int MAX_LAUNCH_LENGTH = 500;
    private static final int MAX_CPU_LIST_LENGTH = 32 << 10;

    private JobValidator() {}

    /** The state that a part stands for: {@code otherwise} if it names none and has not ended. */
    public static String stateOf(Placement part, String otherwise) {
        return Objects.requireNonNullElse(part.state(), part.endedAt() == null ? otherwise : Placement.FINISHED);
    }

    /** Checks a whole part that has its id. */
    public static void check(Placement part) {
        checkHead(part);
        checkRanks(part.ranks(), 0, part.size(), new BitSet());
        if (part.usage() != null) {
            UsageValidator.check(part.usage(), part.size());
        }
    }

    /** Checks a request for a list, and returns the key below which its page begins. */
    static long checkList(JobQuery filter, int limit, @Nullable String cursor) {
        Validate.oneOf("state", filter.state(), STATES);
        Validate.optionalName("node", filter.node());
        Validate.optionalName("user", filter.user());
        Validate.optionalName("id", filter.id());
        Validate.between("limit", limit, 1, MAX_PER_PAGE);
        try {
            return cursor == null ? Long.MAX_VALUE : Long.parseLong(cursor);
        } catch (NumberFormatException e) {
            throw ProblemException.invalid("cursor", "must be the 'next' of an earlier page");
        }
    }

    static void checkHead(Placement head) {
        Validate.id("id", head.id());
        Validate.between("size", head.size(), 1, Limits.RANKS);
        Validate.line("launch", head.launch(), MAX_LAUNCH_LENGTH);
        Validate.optionalName("launcher", head.launcher());
        Validate.optionalName("user", head.user());
        Validate.oneOf("state", head.state(), STATES);
        Validate.time("startedAt", head.startedAt());
        Validate.time("endedAt", head.endedAt());
        Validate.optionalName("outcome", head.outcome());
        if (head.allocation() != null) {
            checkAllocation(head.allocation());
        }
        Validate.findings(head.findings());
        Validate.each("checks", head.checks(), 0, check -> {
            Validate.name("name", check.name());
            Validate.each("gpus", check.gpus(), 0, verdict -> {
                Validate.name("uuid", verdict.uuid());
                Validate.optionalName("node", verdict.node());
                Validate.message("message", verdict.message());
            });
        });
    }

    /** Checks a batch of ranks, and adds their numbers to those that are {@code taken}. */
    static void checkRanks(List<Rank> ranks, int first, int size, BitSet taken) {
        Validate.each("ranks", ranks, first, rank -> {
            Validate.between("rank", rank.rank(), 0, size - 1L);
            if (taken.get(rank.rank())) {
                throw ProblemException.invalid("rank", rank.rank() + " is listed twice");
            }
            taken.set(rank.rank());
            Validate.id("node", rank.node());
            Validate.between("localRank", rank.localRank(), 0, Limits.RANKS - 1L);
            Validate.memory(rank.memory());
            Validate.time("startedAt", rank.startedAt());
            Validate.time("endedAt", rank.endedAt());
            checkGpus("gpus", rank.gpus());
            checkCpus("cpus", rank.cpus());
            Rank.Seen seen = rank.seen();
            if (seen != null) {
                checkGpus("seen.gpus", seen.gpus());
                checkCpus("seen.cpus", seen.cpus());
            }
        });
    }

    /** Its name and account are a user's free text, and are cleaned instead. */
    private static void checkAllocation(AllocationRef allocation) {
        Validate.name("allocation.scheduler", allocation.scheduler());
        Validate.id("allocation.id", allocation.id());
        if (allocation.displayId() != null) {
            Validate.id("allocation.displayId", allocation.displayId());
        }
        Validate.line("allocation.instance", allocation.instance(), MAX_LAUNCH_LENGTH);
        if (allocation.restarts() != null) {
            Validate.between("allocation.restarts", allocation.restarts(), 0, MAX_RESTARTS);
        }
    }

    private static void checkGpus(String field, List<GpuRef> gpus) {
        if (gpus.size() > Limits.GPUS_PER_NODE) {
            throw ProblemException.invalid(field, "holds more than " + Limits.GPUS_PER_NODE + " GPUs");
        }
        Validate.each(field, gpus, 0, gpu -> Validate.name("uuid", gpu.uuid()));
    }

    private static void checkCpus(String field, @Nullable String cpus) {
        if (cpus != null
                && (cpus.length() > MAX_CPU_LIST_LENGTH
                        || !cpus.chars().allMatch(c -> c == ',' || c == '-' || (c >= '0' && c <= '9')))) {
            throw ProblemException.invalid(field, "must be a CPU list such as 16-31,144-159");
        }
    }
}
