package io.gpuplace.coordinator.job;

/** GPU-seconds: those held, and of them those used and those idle. The unused are those of the idle without a process. */
public record GpuTime(long jobs, double held, double used, double idle, double unused) {
    public static final GpuTime NONE = new GpuTime(0, 0, 0, 0, 0);

    /** Nodes' clocks differ, so what they measured can add up to a little more than was held. */
    static GpuTime capped(long jobs, double held, double used, double idle, double unused) {
        double scale = used + idle > held ? held / (used + idle) : 1;
        return new GpuTime(jobs, held, used * scale, idle * scale, Math.min(unused, idle) * scale);
    }

    public GpuTime plus(GpuTime other) {
        return new GpuTime(
                jobs + other.jobs, held + other.held, used + other.used, idle + other.idle, unused + other.unused);
    }

    public GpuTime times(double share) {
        return new GpuTime(jobs, held * share, used * share, idle * share, unused * share);
    }

    public GpuTime withJobs(long count) {
        return new GpuTime(count, held, used, idle, unused);
    }
}
