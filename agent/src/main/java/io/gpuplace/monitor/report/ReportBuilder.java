package io.gpuplace.monitor.report;

import io.gpuplace.api.Finding;
import io.gpuplace.api.NodeReport;
import io.gpuplace.api.NodeTopology;
import io.gpuplace.api.ReportReply;
import io.gpuplace.api.XidEvent;
import io.gpuplace.monitor.collect.GpuRegistry;
import io.gpuplace.monitor.collect.Sample;
import io.gpuplace.monitor.rules.FindingTracker;
import io.gpuplace.monitor.store.Outbox;
import io.gpuplace.system.node.LocalNode;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns a collected sample into the report, raising and clearing the node's findings on the way. */
public final class ReportBuilder {
    private static final Logger LOG = Logger.getLogger(ReportBuilder.class.getName());

    private final LocalNode node;
    private final String bootId;
    private final @Nullable String machineId;
    private final double intervalSeconds;
    private final GpuRegistry gpus;
    private final Outbox outbox;
    private final FindingTracker findings = new FindingTracker();
    private @Nullable NodeTopology topology;
    private boolean topologyWanted = true;
    private long sequence;

    public ReportBuilder(LocalNode node, Duration interval, GpuRegistry gpus, Outbox outbox) {
        this.node = node;
        this.gpus = gpus;
        this.outbox = outbox;
        bootId = node.proc().bootId();
        machineId = node.machineId().orElse(null);
        intervalSeconds = interval.toMillis() / 1000.0;
    }

    public NodeReport build(Sample sample, List<XidEvent> xids) {
        List<Finding> before = findings.open();
        findings.update(sample.findings, sample.time);
        logChanges(before, findings.open());
        List<Finding> open = findings.open().stream()
                .map(finding -> finding.onNode(node.name()))
                .toList();
        topologyWanted |= !Objects.equals(sample.topology, topology);
        topology = sample.topology;
        // The uptime makes the sequence grow across restarts, with no file that could be lost.
        sequence = Math.max(sequence + 1, node.proc().uptimeMillis());
        return NodeReport.builder(bootId, sequence, intervalSeconds)
                .machineId(machineId)
                .simulated(node.isSimulated())
                .agentVersion(ReportBuilder.class.getPackage().getImplementationVersion())
                .driverVersion(sample.driver.driverVersion())
                .gpus(gpus.readings(open))
                .jobs(
                        sample.jobs == null
                                ? null
                                : Stream.concat(outbox.batch().stream(), sample.jobs.stream())
                                        .toList())
                .findings(open)
                .xids(xids)
                .nics(sample.nics)
                .topology(topologyWanted ? topology : null)
                .build();
    }

    private static void logChanges(List<Finding> before, List<Finding> after) {
        for (Finding finding : after) {
            if (!before.contains(finding)) {
                LOG.info(finding.severity() + " " + finding.code() + ": " + finding.message());
            }
        }
        for (Finding finding : before) {
            if (after.stream()
                    .noneMatch(
                            open -> open.code().equals(finding.code()) && Objects.equals(open.gpu(), finding.gpu()))) {
                LOG.info("cleared " + finding.code() + (finding.gpu() == null ? "" : " on " + finding.gpu()) + ".");
            }
        }
    }

    public void accept(NodeReport sent, ReportReply reply) {
        sequence = Math.max(sequence, reply.sequence());
        if (reply.accepted()) {
            topologyWanted = reply.topologyWanted() || (topologyWanted && !Objects.equals(sent.topology(), topology));
        }
    }
}
