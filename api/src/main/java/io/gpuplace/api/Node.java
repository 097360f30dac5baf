package io.gpuplace.api;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A node's last report, and what the coordinator makes of it.
 *
 * @param jobs this node's part of each job that has not finished; null if its agent could not tell
 * @param findings the open ones
 * @param privateJobs true if other users' jobs are left out, whether or not there are any
 */
public record Node(
        String name,
        String status,
        Instant lastReportAt,
        String bootId,
        long sequence,
        double intervalSeconds,
        @Nullable String machineId,
        boolean simulated,
        @Nullable String agentVersion,
        @Nullable String driverVersion,
        List<GpuReading> gpus,
        @Nullable List<Placement> jobs,
        List<Finding> findings,
        List<Cordon> cordons,
        @Nullable NodeTopology topology,
        @Nullable Boolean privateJobs) {
    public Node {
        gpus = Lists.copyOrEmpty(gpus);
        jobs = jobs == null ? null : List.copyOf(jobs);
        findings = Lists.copyOrEmpty(findings);
        cordons = Lists.copyOrEmpty(cordons);
    }

    /** The constructor of release 0.1.0. */
    public Node(
            String name,
            String status,
            Instant lastReportAt,
            String bootId,
            long sequence,
            double intervalSeconds,
            @Nullable String machineId,
            boolean simulated,
            @Nullable String agentVersion,
            @Nullable String driverVersion,
            List<GpuReading> gpus,
            @Nullable List<Placement> jobs,
            List<Finding> findings,
            List<Cordon> cordons,
            @Nullable NodeTopology topology) {
        this(
                name,
                status,
                lastReportAt,
                bootId,
                sequence,
                intervalSeconds,
                machineId,
                simulated,
                agentVersion,
                driverVersion,
                gpus,
                jobs,
                findings,
                cordons,
                topology,
                null);
    }
}
