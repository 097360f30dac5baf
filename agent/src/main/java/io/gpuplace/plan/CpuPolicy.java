package io.gpuplace.plan;

/** Which cores ranks get. */
public enum CpuPolicy {
    /** An even share of all cores, nearest first. */
    AUTO,
    /** An even share of the cores nearest the GPU, and no others. */
    LOCAL,
    /** None: the process keeps the CPUs that it has. */
    NONE
}
