package io.gpuplace.api.internal.evidence;

import java.util.List;

/**
 * One of PyTorch's process groups.
 *
 * @param name the same on all of its ranks
 * @param description the program's own, like {@code TENSOR_MODEL_PARALLEL_GROUP}; may be empty
 * @param ranks job ranks, in the group's order
 */
public record ProcessGroup(String name, String description, List<Integer> ranks) {
    public ProcessGroup {
        ranks = List.copyOf(ranks);
    }
}
