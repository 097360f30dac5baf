package io.gpuplace.system.gpu;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a card did on average since it was last read, which a reading of one moment can't tell. Null is unknown.
 *
 * @param busyPercent of the time, how much a kernel ran
 * @param smPercent of the multiprocessors' time, how much they had work
 * @param memoryPercent of the memory's bandwidth, how much was used
 * @param percentByPid each process's part of {@code busyPercent}. Read only where there are several.
 * @param memoryBusyPercent of the time, how much the memory was read or written. Read only where {@code memoryPercent} is
 *     unknown.
 */
public record GpuActivity(
        @Nullable Double busyPercent,
        @Nullable Double smPercent,
        @Nullable Double tensorPercent,
        @Nullable Double memoryPercent,
        @Nullable Double watts,
        @Nullable Map<Integer, Integer> percentByPid,
        @Nullable Double memoryBusyPercent) {

    public static final GpuActivity UNKNOWN = new GpuActivity(null, null, null, null, null, null, null);
}
