package io.gpuplace.api;

import com.fasterxml.jackson.annotation.JsonInclude;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Everything that a node's resident agent knows, sent each interval. It carries whole state and may be sent twice.
 *
 * <p>A report whose readings alone have changed costs the coordinator no commit, so a finding's message should stay
 * the same while its cause does.
 *
 * @param sequence grows within a boot, across restarts of the agent too; a retry repeats it
 * @param intervalSeconds the node is silent after three of these without a report
 * @param machineId tells apart nodes of the same name; it must outlast reboots and the agent's container
 * @param gpus every GPU and MIG slice, those that fail to answer included
 * @param jobs this node's part of each job, with an id; null if unknown. A part is {@code running} while a rank lives,
 *     {@code placed} if it is a plan whose ranks have not arrived, and {@code finished}, with {@code endedAt}, until a
 *     reply acknowledges it. A running part that a later list leaves out has finished. A part's findings are those that
 *     concern the job; they count toward the node's status while it runs, and need not be repeated in {@code findings}.
 * @param findings the open findings of the node and its GPUs. One that a later report leaves out, or sends with
 *     {@code clearedAt}, is cleared. Code, GPU and rank identify it. A critical one makes the node and its GPU
 *     unhealthy, a warning degraded.
 * @param xids the events since the last accepted report; repeats are harmless
 * @param topology needed only when a reply says {@code topologyWanted}, or when it changes
 * @param nics the ports of the compute fabric
 */
public record NodeReport(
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
        List<XidEvent> xids,
        @Nullable NodeTopology topology,
        @JsonInclude(JsonInclude.Include.NON_EMPTY) List<NicReading> nics) {
    public NodeReport {
        gpus = Lists.copyOrEmpty(gpus);
        jobs = jobs == null ? null : List.copyOf(jobs);
        findings = Lists.copyOrEmpty(findings);
        xids = Lists.copyOrEmpty(xids);
        nics = Lists.copyOrEmpty(nics);
    }

    /** The constructor of release 0.1.0. */
    public NodeReport(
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
            List<XidEvent> xids,
            @Nullable NodeTopology topology) {
        this(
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
                xids,
                topology,
                List.of());
    }

    public static Builder builder(String bootId, long sequence, double intervalSeconds) {
        return new Builder(bootId, sequence, intervalSeconds);
    }

    public Builder toBuilder() {
        return new Builder(bootId, sequence, intervalSeconds)
                .machineId(machineId)
                .simulated(simulated)
                .agentVersion(agentVersion)
                .driverVersion(driverVersion)
                .gpus(gpus)
                .jobs(jobs)
                .findings(findings)
                .xids(xids)
                .topology(topology)
                .nics(nics);
    }

    /** Leaves whatever is not named unknown. */
    public static final class Builder {
        private final String bootId;
        private final long sequence;
        private final double intervalSeconds;
        private @Nullable String machineId;
        private boolean simulated;
        private @Nullable String agentVersion;
        private @Nullable String driverVersion;
        private List<GpuReading> gpus = List.of();
        private @Nullable List<Placement> jobs;
        private List<Finding> findings = List.of();
        private List<XidEvent> xids = List.of();
        private @Nullable NodeTopology topology;
        private List<NicReading> nics = List.of();

        private Builder(String bootId, long sequence, double intervalSeconds) {
            this.bootId = bootId;
            this.sequence = sequence;
            this.intervalSeconds = intervalSeconds;
        }

        public Builder machineId(@Nullable String value) {
            machineId = value;
            return this;
        }

        public Builder simulated(boolean value) {
            simulated = value;
            return this;
        }

        public Builder agentVersion(@Nullable String value) {
            agentVersion = value;
            return this;
        }

        public Builder driverVersion(@Nullable String value) {
            driverVersion = value;
            return this;
        }

        public Builder gpus(List<GpuReading> value) {
            gpus = value;
            return this;
        }

        public Builder jobs(@Nullable List<Placement> value) {
            jobs = value;
            return this;
        }

        public Builder findings(List<Finding> value) {
            findings = value;
            return this;
        }

        public Builder xids(List<XidEvent> value) {
            xids = value;
            return this;
        }

        public Builder topology(@Nullable NodeTopology value) {
            topology = value;
            return this;
        }

        public Builder nics(List<NicReading> value) {
            nics = value;
            return this;
        }

        public NodeReport build() {
            return new NodeReport(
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
                    xids,
                    topology,
                    nics);
        }
    }
}
