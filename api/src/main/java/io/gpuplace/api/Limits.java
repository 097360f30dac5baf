package io.gpuplace.api;

/** What the coordinator takes at most. */
public final class Limits {
    public static final int RANKS = 1 << 20;
    public static final int GPUS_PER_NODE = 1024;
    public static final int JOB_BYTES = 64 << 20;
    public static final int REPORT_BYTES = 1 << 20;
    public static final int JSON_DEPTH = 32;

    /** Characters in an id, a name or a UUID. */
    public static final int NAME_LENGTH = 200;

    private Limits() {}
}
