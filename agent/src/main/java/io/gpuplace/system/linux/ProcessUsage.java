package io.gpuplace.system.linux;

import org.jspecify.annotations.Nullable;

/**
 * What a process does now, and what it has used since it started.
 *
 * @param state the kernel's letter for its first thread, like R, S, D or T
 * @param ioBytes what it has read and written; null if the kernel doesn't count that, or it is another user's
 */
public record ProcessUsage(
        char state, long cpuMillis, @Nullable Long ioBytes) {}
