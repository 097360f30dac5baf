package io.gpuplace.system.gpu;

import java.lang.foreign.MemorySegment;

/** A CUDA stream: its work is done in order, some time after the call that added it has returned. */
public interface WorkQueue {
    /** Copies all of {@code from} to the start of {@code to}. Each is on the device, or in the host's native memory. */
    void copy(MemorySegment to, MemorySegment from);

    void fill(MemorySegment deviceMemory, byte value);

    void launch(KernelLaunch launch);

    /** Waits for all work so far. */
    void finish();

    /** Runs what adds work, waits for that work, and gives the seconds that it took on the device. */
    double time(Runnable adding);

    Marker newMarker();

    /** CUDA's handle of it, for a library that adds work of its own. */
    default long stream() {
        throw new UnsupportedOperationException("only a real GPU has streams");
    }

    /** A place in the queue. */
    interface Marker {
        /** Moves it to the end of the work so far. */
        void set();

        /** Waits for the work before it, if it has been set. */
        void await();
    }
}
