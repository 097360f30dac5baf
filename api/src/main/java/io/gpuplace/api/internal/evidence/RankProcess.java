package io.gpuplace.api.internal.evidence;

import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A rank as it looked from outside, over the whole watch.
 *
 * @param pid null if it had no process
 * @param ioBytesPerSecond read and written, with its children; null where the kernel doesn't say
 * @param usesMpi whether it has loaded an MPI, in which a rank that waits keeps its CPU busy
 * @param usesNccl whether it has loaded NCCL, in which a rank that waits keeps its GPU busy
 * @param findings what is wrong with its GPUs, and with the NICs nearest to them
 */
public record RankProcess(
        int rank,
        String node,
        @Nullable Integer pid,
        State state,
        @Nullable Long ioBytesPerSecond,
        boolean usesMpi,
        boolean usesNccl,
        @Nullable Gpu gpu,
        List<Fault> findings) {
    /** More than any log. */
    public static final long MIN_IO_BYTES_PER_SECOND = 1_000_000;

    /** A GPU that is this busy has a kernel running all the time. */
    public static final int MIN_BUSY_PERCENT = 90;

    public RankProcess {
        Objects.requireNonNull(node, "node");
        Objects.requireNonNull(state, "state");
        findings = List.copyOf(findings);
    }

    public RankProcess on(String nodeName) {
        return new RankProcess(rank, nodeName, pid, state, ioBytesPerSecond, usesMpi, usesNccl, gpu, findings);
    }

    /** What it did for all, or nearly all, of the time. */
    public enum State {
        RUNNING,
        ASLEEP,
        /** In a system call that can't be interrupted, as on storage or in a driver. */
        BLOCKED,
        STOPPED,
        ENDED,
        /** Its node has stopped reporting. */
        LOST,
        /** Some of each. */
        MIXED
    }

    /**
     * Its first GPU. A reading is null where the driver gives none.
     *
     * @param busyPercent the mean share of the time in which any process's kernel ran
     * @param activePercent the share of the readings in which the GPU's memory or its tensor cores were used
     * @param ownPercent the most that this rank's own kernels took in any reading
     * @param smPercent the mean share of its multiprocessors that had work
     */
    public record Gpu(
            String uuid,
            @Nullable Integer index,
            @Nullable Integer busyPercent,
            @Nullable Integer activePercent,
            @Nullable Integer ownPercent,
            @Nullable Integer smPercent) {
        public static Gpu unread(String uuid, @Nullable Integer index) {
            return new Gpu(uuid, index, null, null, null, null);
        }
    }

    /** One of the health findings. */
    public record Fault(boolean critical, String message) {
        public Fault {
            Objects.requireNonNull(message, "message");
        }
    }
}
