package io.gpuplace.coordinator.node;

import io.gpuplace.api.Cordon;
import io.gpuplace.api.GpuReading;
import io.gpuplace.api.Json;
import io.gpuplace.api.Limits;
import io.gpuplace.api.Node;
import io.gpuplace.api.NodeReport;
import io.gpuplace.api.NodeTopology;
import io.gpuplace.api.Page;
import io.gpuplace.api.Placement;
import io.gpuplace.api.ReportReply;
import io.gpuplace.api.Status;
import io.gpuplace.coordinator.http.Bodies;
import io.gpuplace.coordinator.http.MemoryBudget;
import io.gpuplace.coordinator.http.Problem;
import io.gpuplace.coordinator.http.Replies;
import io.gpuplace.coordinator.http.Require;
import io.gpuplace.coordinator.mark.Marks;
import io.gpuplace.coordinator.security.Caller;
import io.gpuplace.coordinator.store.Database;
import io.gpuplace.coordinator.store.Replica;
import io.gpuplace.coordinator.store.Sql;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** {@code /api/v1/nodes}. */
@RestController
final class NodeRoutes {
    private static final List<String> STATUSES =
            List.of(Status.HEALTHY, Status.DEGRADED, Status.UNHEALTHY, Status.SILENT);
    private static final int MOST_PER_PAGE = 1000;
    private static final int MOST_GPUS_PER_PAGE = 16_384;

    /** A namesake's alias is this much longer than the name that it sent. */
    private static final int ALIAS_LENGTH = 9;

    private final Fleet fleet;
    private final Intake intake;
    private final Departures departures;
    private final Marks marks;
    private final Replica replica;
    private final Sql sql;
    private final MemoryBudget budget;

    NodeRoutes(
            Fleet fleet,
            Intake intake,
            Departures departures,
            Marks marks,
            Replica replica,
            Database database,
            MemoryBudget budget) {
        this.fleet = fleet;
        this.intake = intake;
        this.departures = departures;
        this.marks = marks;
        this.replica = replica;
        this.sql = database.sql();
        this.budget = budget;
    }

    @GetMapping("/api/v1/nodes")
    void list(
            @RequestParam @Nullable String status,
            @RequestParam(defaultValue = "100") int limit,
            @RequestParam @Nullable String cursor,
            HttpServletRequest request,
            HttpServletResponse response)
            throws IOException {
        Require.oneOf("status", status, STATUSES);
        Require.between("limit", limit, 1, MOST_PER_PAGE);
        replica.refresh();
        Iterator<Assessment> nodes = fleet.after(nameIn(cursor))
                .map(node -> new Assessment(node, marks))
                .filter(node -> status == null || node.status().equals(status))
                .iterator();
        List<Assessment> page = new ArrayList<>();
        int gpus = 0;
        while (page.size() < limit && gpus < MOST_GPUS_PER_PAGE && nodes.hasNext()) {
            page.add(nodes.next());
            gpus += page.getLast().node().layout().gpus().size();
        }
        String next = nodes.hasNext()
                ? Base64.getUrlEncoder()
                        .withoutPadding()
                        .encodeToString(page.getLast().node().name().getBytes(StandardCharsets.UTF_8))
                : null;
        try (var _ = budget.take(1000L * gpus)) {
            Replies.json(
                    request,
                    response,
                    new Page<>(
                            page.stream()
                                    .map(node -> node.summary(Limits.GPUS_PER_NODE))
                                    .toList(),
                            next));
        }
    }

    @GetMapping("/api/v1/nodes/{name}")
    void get(@PathVariable String name, HttpServletRequest request, HttpServletResponse response) throws IOException {
        replica.refresh();
        NodeState node = fleet.node(name);
        if (node == null) {
            throw Problem.notFound("there is no node " + name);
        }
        try (var _ = budget.take(node.sample().bytesWhenParsed())) {
            Replies.json(request, response, document(new Assessment(node, marks)));
        }
    }

    @PutMapping("/api/v1/nodes/{name}")
    void put(@PathVariable String name, HttpServletRequest request, HttpServletResponse response) throws IOException {
        Require.id("name", name);
        Caller.current().requireNode(name);
        ReportReply reply;
        try (MemoryBudget.Share share = budget.share()) {
            reply = intake.take(name, Bodies.read(request, Limits.REPORT_BYTES, share));
        }
        Replies.json(request, response, reply);
    }

    @DeleteMapping("/api/v1/nodes/{name}")
    void remove(@PathVariable String name, HttpServletResponse response) {
        Require.line("name", name, Limits.NAME_LENGTH + ALIAS_LENGTH);
        departures.remove(name);
        response.setStatus(HttpServletResponse.SC_NO_CONTENT);
    }

    private Node document(Assessment assessment) {
        NodeState node = assessment.node();
        NodeReport report = node.sample().report();
        List<GpuReading> gpus = report.gpus().stream()
                .map(gpu -> gpu.toBuilder()
                        .health(assessment.healthOf(Layout.GpuSlot.of(gpu)))
                        .build())
                .toList();
        List<Placement> jobs = report.jobs() == null
                ? null
                : report.jobs().stream()
                        .filter(job -> !Placement.FINISHED.equals(job.state())
                                && !Reports.isRefused(job, node.facts().refused()))
                        .map(job -> node.isSilent() && Reports.isRunning(job)
                                ? job.toBuilder().state(Placement.LOST).build()
                                : job)
                        .toList();
        List<Cordon> cordons = gpus.stream()
                .flatMap(gpu -> Stream.ofNullable(marks.cordonOf(gpu.uuid())))
                .toList();
        NodeTopology topology = node.facts().topology() == 0
                ? null
                : sql.first(
                        "select doc from topologies where node = ?",
                        row -> Json.read(row.getBytes(1), NodeTopology.class),
                        node.name());
        return new Node(
                node.name(),
                assessment.status(),
                node.sample().receivedAt(),
                report.bootId(),
                report.sequence(),
                report.intervalSeconds(),
                report.machineId(),
                report.simulated(),
                report.agentVersion(),
                report.driverVersion(),
                gpus,
                jobs,
                assessment.findings(),
                cordons,
                topology);
    }

    private static String nameIn(@Nullable String cursor) {
        try {
            return cursor == null ? "" : new String(Base64.getUrlDecoder().decode(cursor), StandardCharsets.UTF_8);
        } catch (IllegalArgumentException e) {
            throw Problem.invalid("cursor", "must be the 'next' of an earlier page");
        }
    }
}
