package io.gpuplace.coordinator.node;

import io.gpuplace.api.Finding;
import io.gpuplace.api.GpuReading;
import io.gpuplace.api.GpuRef;
import io.gpuplace.api.Json;
import io.gpuplace.api.NicReading;
import io.gpuplace.api.NodeReport;
import io.gpuplace.api.Placement;
import io.gpuplace.api.Rank;
import io.gpuplace.api.ReportReply;
import io.gpuplace.api.internal.Ranks;
import io.gpuplace.coordinator.security.Ownership;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The GPUs and the running ranks in a node's report. Successive reports share one while only their readings differ, so
 * that the garbage collector does not copy the whole cluster every interval.
 *
 * @param ranks those of running jobs that have not ended
 * @param jobFindings the open findings of running jobs
 * @param bytes roughly what it takes of the heap
 */
public record NodeInventory(
        boolean simulated,
        long intervalMillis,
        List<GpuEntry> gpus,
        List<PortEntry> ports,
        List<RankEntry> ranks,
        List<Finding> jobFindings,
        long bytes) {
    /** A GPU or a MIG slice, with the health that its agent gave it. */
    public record GpuEntry(
            GpuRef ref, @Nullable String parent, @Nullable String health) {
        static GpuEntry of(GpuReading gpu) {
            return new GpuEntry(gpu.ref(), gpu.parent(), gpu.health());
        }

        public String uuid() {
            return ref.uuid();
        }
    }

    /** A port of the compute fabric. */
    public record PortEntry(String nic, int number) {
        static PortEntry of(NicReading port) {
            return new PortEntry(port.name(), port.port());
        }
    }

    /**
     * A running rank.
     *
     * @param launch empty if the job has none
     */
    public record RankEntry(
            String jobId, String launch, @Nullable String user, int rank, List<String> gpus) {
        public static RankEntry of(String jobId, @Nullable String launch, @Nullable String user, Rank rank) {
            return new RankEntry(
                    jobId, Objects.requireNonNullElse(launch, ""), user, rank.rank(), Ranks.gpusInUse(rank));
        }
    }

    /** The inventory of a normalised report, without the jobs that could not be stored. */
    static NodeInventory of(NodeReport report, List<ReportReply.Refused> refused) {
        List<RankEntry> ranks = new ArrayList<>();
        List<Finding> findings = new ArrayList<>();
        for (Placement job : NodeReports.runningJobs(report, refused)) {
            String id = NodeReports.key(job).id();
            NodeReports.runningRanks(job).forEach(rank -> ranks.add(RankEntry.of(id, job.launch(), job.user(), rank)));
            job.findings().stream()
                    .filter(finding -> finding.clearedAt() == null)
                    .map(Ownership::outsideItsJob)
                    .forEach(findings::add);
        }
        List<GpuEntry> gpus = report.gpus().stream().map(GpuEntry::of).toList();
        long bytes = 500
                + 2L * Json.bytes(List.of(gpus, ranks, findings, report.findings(), refused)).length
                + 150L * (gpus.size() + report.nics().size() + ranks.size());
        return new NodeInventory(
                report.simulated(),
                Math.round(report.intervalSeconds() * 1000),
                gpus,
                report.nics().stream().map(PortEntry::of).toList(),
                List.copyOf(ranks),
                List.copyOf(findings),
                bytes);
    }

    /** The place of a GPU in {@link #gpus}, or -1. */
    public int indexOf(String uuid) {
        for (int i = 0; i < gpus.size(); i++) {
            if (gpus.get(i).uuid().equals(uuid)) {
                return i;
            }
        }
        return -1;
    }

    public int ranksOn(String uuid) {
        return (int) ranks.stream().filter(rank -> rank.gpus().contains(uuid)).count();
    }
}
