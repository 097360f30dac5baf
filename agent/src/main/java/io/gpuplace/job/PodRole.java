package io.gpuplace.job;

import io.gpuplace.base.Line;
import org.jspecify.annotations.Nullable;

/**
 * A pod's place in its job.
 *
 * @param name as {@code NAMESPACE/NAME}
 * @param group the same for the pods whose indices count together
 * @param index null unless its controller numbers its pods
 * @param size how many pods the group has; 0 if the pod doesn't say
 */
public record PodRole(String name, String group, @Nullable Integer index, int size) {
    public static PodRole fromLine(Line line) {
        return new PodRole(
                line.text("name"),
                line.text("group"),
                line.find("index").isEmpty() ? null : line.integer("index"),
                line.integer("size"));
    }

    public Line toLine() {
        return new Line("pod")
                .with("name", name)
                .with("group", group)
                .with("index", index)
                .with("size", size);
    }
}
