package io.gpuplace.api;

/** How well a GPU, a node or the cluster is. Readers tolerate values that a later version adds. */
public final class Status {
    public static final String HEALTHY = "healthy";
    public static final String DEGRADED = "degraded";
    public static final String UNHEALTHY = "unhealthy";

    /** Of a node that has missed three reports, and of its GPUs. */
    public static final String SILENT = "silent";

    private Status() {}
}
