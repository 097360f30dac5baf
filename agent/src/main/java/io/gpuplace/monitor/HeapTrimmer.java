package io.gpuplace.monitor;

/**
 * Keeps the heap near what is alive. The serial collector lets the old generation grow to its limit before it collects
 * that, so the garbage of many short jobs would stay resident.
 */
final class HeapTrimmer {
    /** The young generation's 3 MB, and room for garbage beyond it. */
    private static final long SLACK_BYTES = 6 << 20;

    private long liveBytes;

    /** To be called between samples. A collection takes some 20 ms, and an idle node needs one in hours. */
    void trimIfGrown() {
        if (usedBytes() > liveBytes + Math.max(SLACK_BYTES, liveBytes / 2)) {
            System.gc();
            liveBytes = usedBytes();
        }
    }

    private static long usedBytes() {
        return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    }
}
