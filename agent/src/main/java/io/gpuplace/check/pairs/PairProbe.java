package io.gpuplace.check.pairs;

import io.gpuplace.check.RankGroup;
import io.gpuplace.system.gpu.GpuContext;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What two nodes do to test the way between them. Its {@code toString} is the same on all ranks. */
public interface PairProbe {
    /** The check's name. */
    String name();

    /** Takes the memory for one rank. It makes no MPI call. */
    Session open(RankGroup group, GpuContext device);

    /** One rank's part. */
    @FunctionalInterface
    interface Session {
        /**
         * Collective over all ranks, so that all pairs work at once.
         *
         * @param ranks those of this rank's pair: equally many of one node and then of the other. Empty if it sits out.
         */
        Reading run(List<Integer> ranks);
    }

    /**
     * What one rank saw.
     *
     * @param rate the pair's, in GB/s, if all its ranks were as fast as this one
     * @param fault what was wrong, if anything but the speed
     */
    record Reading(double rate, @Nullable String fault) {
        static final Reading NONE = new Reading(0, null);
    }
}
