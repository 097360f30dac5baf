package io.gpuplace.coordinator.node;

import io.gpuplace.api.Limits;
import io.gpuplace.api.NodeReport;
import io.gpuplace.api.NodeTopology;
import io.gpuplace.api.Placement;
import io.gpuplace.api.Rank;
import io.gpuplace.api.ReportReply;
import io.gpuplace.coordinator.http.Problem;
import io.gpuplace.coordinator.http.Require;
import io.gpuplace.coordinator.job.JobRules;
import io.gpuplace.coordinator.job.LiveMemory;
import io.gpuplace.coordinator.store.Digests;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** Checks a node's report, and tells its readings from the rest. */
final class Reports {
    private static final int LONGEST_INTERVAL_SECONDS = 86_400;

    private Reports() {}

    /** A job's own faults are left for later: one user's bad plan must not silence the node. */
    static void check(NodeReport report) {
        Require.name("bootId", report.bootId());
        Require.between("sequence", report.sequence(), 0, Long.MAX_VALUE);
        if (!(report.intervalSeconds() >= 0.001 && report.intervalSeconds() <= LONGEST_INTERVAL_SECONDS)) {
            throw Problem.invalid("intervalSeconds", "must be from 0.001 to " + LONGEST_INTERVAL_SECONDS);
        }
        Require.optionalName("machineId", report.machineId());
        if (report.gpus().size() > Limits.GPUS_PER_NODE) {
            throw Problem.invalid("gpus", "holds more than " + Limits.GPUS_PER_NODE + " GPUs");
        }
        Set<String> uuids = new HashSet<>();
        Require.each("gpus", report.gpus(), 0, gpu -> {
            Require.name("uuid", gpu.uuid());
            if (!uuids.add(gpu.uuid())) {
                throw Problem.invalid("uuid", gpu.uuid() + " is listed twice");
            }
            Require.optionalName("parent", gpu.parent());
            Require.memory(gpu.memory());
            for (Double watts : Arrays.asList(gpu.powerWatts(), gpu.powerLimitWatts())) {
                if (watts != null && !Double.isFinite(watts)) {
                    throw Problem.invalid("powerWatts", "and powerLimitWatts must be finite");
                }
            }
        });
        Require.each("jobs", jobs(report), 0, job -> Require.present("id", job.id()));
        Require.findings(report.findings());
        if (report.topology() != null) {
            checkTopology(report.topology());
        }
        Require.each("xids", report.xids(), 0, xid -> {
            Require.name("gpu", xid.gpu());
            Require.present("at", xid.at());
            Require.time("at", xid.at());
        });
    }

    private static void checkTopology(NodeTopology topology) {
        Require.each("topology.sockets", topology.sockets(), 0, socket -> Require.present("cpus", socket.cpus()));
        Require.each("topology.gpus", topology.gpus(), 0, gpu -> Require.name("id", gpu.id()));
        Require.each("topology.nics", topology.nics(), 0, nic -> Require.name("id", nic.id()));
        Require.each("topology.links", topology.links(), 0, link -> {
            Require.name("from", link.from());
            Require.name("to", link.to());
            Require.name("kind", link.kind());
        });
    }

    /** The same, with a state in every job. */
    static NodeReport normalised(NodeReport report) {
        if (jobs(report).stream().allMatch(job -> job.state() != null)) {
            return report;
        }
        return report.toBuilder()
                .jobs(jobs(report).stream()
                        .map(job -> job.toBuilder()
                                .state(JobRules.stateOf(job, Placement.RUNNING))
                                .build())
                        .toList())
                .build();
    }

    /** Equal for two reports that differ only in their readings and topology. */
    static long digest(NodeReport report) {
        return Digests.of(
                report.bootId(),
                report.machineId(),
                report.intervalSeconds(),
                report.simulated(),
                report.gpus().stream().map(Layout.GpuSlot::of).toList(),
                report.jobs() == null
                        ? null
                        : report.jobs().stream().map(Reports::withoutReadings).toList(),
                report.findings(),
                report.xids());
    }

    /** The memory of a job that has ended is no reading: no later report replaces it. */
    static Placement withoutReadings(Placement job) {
        return isRunning(job)
                ? job.toBuilder()
                        .ranks(job.ranks().stream()
                                .map(rank -> rank.toBuilder().memory(null).build())
                                .toList())
                        .build()
                : job;
    }

    /** A part that also holds the last memory of the ranks that have gone, or lost their reading, since {@code before}. */
    static Placement withLastMemory(Placement part, Placement before) {
        Map<Integer, Rank> ranks = new LinkedHashMap<>();
        before.ranks().forEach(rank -> ranks.put(rank.rank(), rank));
        for (Rank rank : part.ranks()) {
            ranks.merge(
                    rank.rank(),
                    rank,
                    (old, next) -> next.toBuilder()
                            .memory(LiveMemory.latest(old.memory(), next.memory()))
                            .build());
        }
        return part.toBuilder().ranks(List.copyOf(ranks.values())).build();
    }

    static List<Placement> jobs(NodeReport report) {
        return Objects.requireNonNullElse(report.jobs(), List.of());
    }

    static ReportReply.JobKey key(Placement job) {
        return new ReportReply.JobKey(Objects.requireNonNull(job.id()), "".equals(job.launch()) ? null : job.launch());
    }

    static boolean isRunning(Placement job) {
        return Placement.RUNNING.equals(job.state());
    }

    static boolean isRefused(Placement job, List<ReportReply.Refused> refused) {
        return refused.stream()
                .anyMatch(refusal -> refusal.id().equals(job.id()) && Objects.equals(refusal.launch(), job.launch()));
    }
}
