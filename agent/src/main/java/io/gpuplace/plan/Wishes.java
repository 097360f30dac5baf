package io.gpuplace.plan;

/**
 * What the user asked of the planner.
 *
 * @param gpusPerRank a number, or {@link #ALL}
 */
public record Wishes(int gpusPerRank, boolean share, CpuPolicy cpuPolicy) {
    public static final int ALL = 0;
    public static final Wishes DEFAULT = new Wishes(1, false, CpuPolicy.AUTO);

    public Wishes {
        if (gpusPerRank < 0) {
            throw new IllegalArgumentException("gpusPerRank is " + gpusPerRank);
        }
    }
}
