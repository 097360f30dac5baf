package io.gpuplace.coordinator.node;

import io.gpuplace.api.Cordon;
import io.gpuplace.api.Finding;
import io.gpuplace.api.Json;
import io.gpuplace.api.NodeReport;
import io.gpuplace.api.ReportReply;
import io.gpuplace.api.XidEvent;
import io.gpuplace.coordinator.finding.FindingHistory;
import io.gpuplace.coordinator.http.Documents;
import io.gpuplace.coordinator.job.JobWriter;
import io.gpuplace.coordinator.mark.Mark;
import io.gpuplace.coordinator.mark.Marks;
import io.gpuplace.coordinator.store.Availability;
import io.gpuplace.coordinator.store.Digests;
import io.gpuplace.coordinator.store.Replica;
import io.gpuplace.coordinator.store.Sql;
import io.gpuplace.coordinator.store.Transaction;
import io.gpuplace.coordinator.store.Writer;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Component;

/** Takes reports. One that brings only new readings is answered from memory; any other is committed first. */
@Component
final class Intake {
    private static final int BOOTS_REMEMBERED = 16;

    private final Fleet fleet;
    private final NodeStore store;
    private final JobWriter jobs;
    private final Marks marks;
    private final Writer writer;
    private final Replica replica;
    private final Availability availability;
    private final InstantSource clock;

    /** A checked report, with what is worked out before the write lock is taken. */
    @SuppressWarnings("ArrayRecordComponent") // Arrivals are never compared.
    private record Arrival(String sentAs, NodeReport report, byte[] packed, long digest, long topology) {
        boolean isStaleFor(NodeState old) {
            if (!old.facts().bootId().equals(report.bootId())) {
                return old.facts().earlierBoots().contains(report.bootId());
            }
            long held = old.sample().sequence();
            // The same number with the same content is a retry, whose sender still waits for its acknowledgements.
            return report.sequence() < held
                    || (report.sequence() == held && digest != old.facts().digest());
        }

        boolean bringsOnlyReadingsTo(NodeState old) {
            return digest == old.facts().digest()
                    && !old.isSilent()
                    && (topology == 0 || topology == old.facts().topology());
        }
    }

    Intake(
            Fleet fleet,
            NodeStore store,
            JobWriter jobs,
            Marks marks,
            Writer writer,
            Replica replica,
            Availability availability,
            InstantSource clock) {
        this.fleet = fleet;
        this.store = store;
        this.jobs = jobs;
        this.marks = marks;
        this.writer = writer;
        this.replica = replica;
        this.availability = availability;
        this.clock = clock;
    }

    ReportReply take(String name, byte[] json) {
        NodeReport sent = Documents.parse(json, NodeReport.class);
        Reports.check(sent);
        availability.require();
        replica.refresh();
        NodeReport report = Reports.normalised(sent);
        var arrival = new Arrival(
                name,
                report,
                Sample.pack(json),
                Reports.digest(report),
                report.topology() == null ? 0 : Digests.of(report.topology()));
        NodeState old = fleet.node(nameFor(arrival, fleet::node));
        if (old != null && arrival.isStaleFor(old)) {
            return reply(old, null);
        }
        if (old != null && arrival.bringsOnlyReadingsTo(old)) {
            NodeState next = old.with(new Sample(report, old.layout(), arrival.packed(), clock.instant()));
            fleet.requireRoom(old, next.bytes());
            store.keepReadings(next);
            return reply(next, report);
        }
        Layout layout = Layout.of(report, List.of());
        fleet.requireRoom(old, layout.bytes() + new Sample(report, layout, arrival.packed(), clock.instant()).bytes());
        return writer.call(transaction -> commit(transaction, arrival, layout));
    }

    /** A second machine under the name of one that still reports gets a name of its own, and keeps it. */
    private static String nameFor(Arrival arrival, Function<String, @Nullable NodeState> nodes) {
        String machine = arrival.report().machineId();
        NodeState holder = nodes.apply(arrival.sentAs());
        if (machine == null
                || holder == null
                || holder.facts().machineId() == null
                || machine.equals(holder.facts().machineId())) {
            return arrival.sentAs();
        }
        String alias = arrival.sentAs() + "~" + HexFormat.of().toHexDigits((int) Digests.of(machine));
        return holder.isSilent() && nodes.apply(alias) == null ? arrival.sentAs() : alias;
    }

    private ReportReply commit(Transaction transaction, Arrival arrival, Layout whole) {
        NodeReport report = arrival.report();
        String name = nameFor(arrival, key -> store.current(transaction, key));
        NodeState old = store.current(transaction, name);
        if (old != null && arrival.isStaleFor(old)) {
            return reply(old, null);
        }
        List<ReportReply.Refused> refused = new ReportedJobs(transaction, jobs, name, old).reconcile(report);
        writeXids(transaction, report.xids());
        long topology = old == null ? 0 : old.facts().topology();
        if (report.topology() != null && arrival.topology() != topology) {
            topology = arrival.topology();
            transaction.update(
                    "insert into topologies (node, doc) values (?, ?) on conflict (node) do update set doc = excluded.doc",
                    name,
                    Json.bytes(report.topology()));
        }
        List<Finding> findings = FindingHistory.advance(
                transaction, name, old == null ? List.of() : old.facts().findings(), findings(arrival, name));
        var facts = new Facts(
                report.bootId(),
                earlierBoots(old, report.bootId()),
                report.machineId(),
                arrival.digest(),
                topology,
                false,
                findings,
                refused);
        Layout layout = refused.isEmpty() ? whole : Layout.of(report, refused);
        return reply(
                store.save(
                        transaction,
                        name,
                        facts,
                        layout,
                        new Sample(report, layout, arrival.packed(), transaction.now())),
                report);
    }

    private static List<Finding> findings(Arrival arrival, String name) {
        List<Finding> findings = new ArrayList<>();
        arrival.report().findings().forEach(finding -> findings.add(finding.onNode(name)));
        if (!name.equals(arrival.sentAs())) {
            findings.add(Finding.warning(
                            "node-name-clash",
                            "Two machines report as " + arrival.sentAs() + "; this one is shown as " + name
                                    + ". Give each its own --node-name.")
                    .onNode(name));
        }
        return findings;
    }

    private static List<String> earlierBoots(@Nullable NodeState old, String bootId) {
        if (old == null) {
            return List.of();
        }
        return Stream.concat(Stream.of(old.facts().bootId()), old.facts().earlierBoots().stream())
                .filter(boot -> !boot.equals(bootId))
                .limit(BOOTS_REMEMBERED)
                .toList();
    }

    private static void writeXids(Transaction transaction, List<XidEvent> xids) {
        List<@Nullable Object[]> rows = new ArrayList<>();
        xids.forEach(xid ->
                rows.add(Transaction.row(xid.gpu(), xid.at().toEpochMilli(), xid.code(), Sql.flag(xid.hardware()))));
        transaction.batch(
                "insert into xids (gpu, at, code, hardware) values (?, ?, ?, ?) on conflict do nothing", rows);
    }

    private ReportReply reply(NodeState state, @Nullable NodeReport accepted) {
        List<Cordon> cordons = new ArrayList<>();
        List<ReportReply.Uncordon> uncordons = new ArrayList<>();
        for (Layout.GpuSlot gpu : state.layout().gpus()) {
            Mark mark = marks.of(gpu.uuid());
            if (mark != null && mark.cordon() != null) {
                cordons.add(mark.cordon());
            }
            if (mark != null && mark.uncordonedAt() != null) {
                uncordons.add(new ReportReply.Uncordon(gpu.uuid(), mark.uncordonedAt()));
            }
        }
        List<ReportReply.Refused> refused =
                accepted == null ? List.of() : state.facts().refused();
        List<ReportReply.JobKey> acknowledged = accepted == null
                ? List.of()
                : Reports.jobs(accepted).stream()
                        .filter(job -> !Reports.isRunning(job) && !Reports.isRefused(job, refused))
                        .map(Reports::key)
                        .toList();
        return new ReportReply(
                accepted != null,
                state.sample().sequence(),
                acknowledged,
                refused,
                cordons,
                uncordons,
                state.facts().topology() == 0);
    }
}
