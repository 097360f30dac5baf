package io.gpuplace.api;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** A list that a sender left out is an empty one. */
final class Lists {
    private Lists() {}

    static <T> List<T> copyOrEmpty(@Nullable List<T> list) {
        return list == null ? List.of() : List.copyOf(list);
    }
}
