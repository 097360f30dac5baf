package io.gpuplace.placement.queue;

import io.gpuplace.machine.GpuUuid;
import io.gpuplace.plan.GpuRestriction;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * One look at what keeps a job off the node's GPUs.
 *
 * @param restrictions all but the queue's
 * @param ownGpus those that the job has already, as from an outer run
 */
public record Availability(List<GpuRestriction> restrictions, Set<GpuUuid> ownGpus, FairQueue queue) {
    /** @param sinceMicros when the job arrived */
    public static Availability of(
            List<GpuRestriction> restrictions, Set<GpuUuid> ownGpus, List<Waiter> waiters, long sinceMicros) {
        Set<GpuUuid> outOfService = new HashSet<>();
        for (GpuRestriction restriction : restrictions) {
            if (restriction.kind().isOutOfService()) {
                outOfService.add(restriction.gpu());
            }
        }
        return new Availability(restrictions, ownGpus, new FairQueue(waiters, outOfService, sinceMicros));
    }

    public Set<GpuUuid> gpusThatAre(GpuRestriction.Kind kind) {
        Set<GpuUuid> gpus = new HashSet<>();
        for (GpuRestriction restriction : restrictions) {
            if (restriction.kind() == kind) {
                gpus.add(restriction.gpu());
            }
        }
        return gpus;
    }

    /** The queue's come last, so that a message names a GPU's holder where it has one. */
    public List<GpuRestriction> allRestrictions() {
        List<GpuRestriction> all = new ArrayList<>(restrictions);
        for (Map.Entry<GpuUuid, Waiter> kept : queue.keptGpus().entrySet()) {
            if (!ownGpus.contains(kept.getKey())) {
                all.add(new GpuRestriction(
                        kept.getKey(),
                        GpuRestriction.Kind.TAKEN,
                        "is kept for " + kept.getValue().label() + ", which is ahead in the queue"));
            }
        }
        return all;
    }
}
