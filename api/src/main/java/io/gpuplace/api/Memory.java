package io.gpuplace.api;

import org.jspecify.annotations.Nullable;

/** GPU memory, of a GPU or of a rank. */
public record Memory(
        @Nullable Long usedBytes,
        @Nullable Long totalBytes,
        @Nullable Long peakBytes) {
    public static Memory of(long usedBytes, long totalBytes) {
        return new Memory(usedBytes, totalBytes, null);
    }
}
