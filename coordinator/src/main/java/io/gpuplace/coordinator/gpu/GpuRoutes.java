package io.gpuplace.coordinator.gpu;

import io.gpuplace.api.Finding;
import io.gpuplace.api.Gpu;
import io.gpuplace.api.GpuHistory;
import io.gpuplace.api.GpuUse;
import io.gpuplace.api.Status;
import io.gpuplace.api.XidEvent;
import io.gpuplace.coordinator.finding.FindingHistory;
import io.gpuplace.coordinator.http.Bodies;
import io.gpuplace.coordinator.http.Documents;
import io.gpuplace.coordinator.http.MemoryBudget;
import io.gpuplace.coordinator.http.Problem;
import io.gpuplace.coordinator.http.Replies;
import io.gpuplace.coordinator.http.Require;
import io.gpuplace.coordinator.job.JobReader;
import io.gpuplace.coordinator.mark.Mark;
import io.gpuplace.coordinator.mark.Marks;
import io.gpuplace.coordinator.node.Assessment;
import io.gpuplace.coordinator.node.Fleet;
import io.gpuplace.coordinator.node.Layout;
import io.gpuplace.coordinator.node.NodeState;
import io.gpuplace.coordinator.security.Caller;
import io.gpuplace.coordinator.store.Database;
import io.gpuplace.coordinator.store.Replica;
import io.gpuplace.coordinator.store.Sql;
import io.gpuplace.coordinator.store.Writer;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** {@code /api/v1/gpus}. A GPU is known from a node's report, from a placement or from its mark. */
@RestController
final class GpuRoutes {
    private static final int MOST_PER_LIST = 5000;
    private static final int SHORTEST_PREFIX = 12;
    private static final int LONGEST_REASON = 500;
    private static final int LARGEST_CORDON = 8 << 10;
    private static final Instant END_OF_TIME = Instant.parse("9999-01-01T00:00:00Z");

    private final Fleet fleet;
    private final Marks marks;
    private final JobReader jobs;
    private final Replica replica;
    private final Writer writer;
    private final Sql sql;
    private final MemoryBudget budget;

    record CordonRequest(@Nullable String reason) {}

    GpuRoutes(
            Fleet fleet,
            Marks marks,
            JobReader jobs,
            Replica replica,
            Writer writer,
            Database database,
            MemoryBudget budget) {
        this.fleet = fleet;
        this.marks = marks;
        this.jobs = jobs;
        this.replica = replica;
        this.writer = writer;
        this.sql = database.sql();
        this.budget = budget;
    }

    @GetMapping("/api/v1/gpus/{uuid}")
    void get(@PathVariable("uuid") String given, HttpServletRequest request, HttpServletResponse response)
            throws IOException {
        String uuid = completed(given);
        NodeState node = locate(uuid);
        try (var _ = budget.take(node == null ? 0 : node.sample().bytesWhenParsed())) {
            Replies.json(request, response, node == null ? unreported(uuid) : reported(uuid, node));
        }
    }

    @GetMapping("/api/v1/gpus/{uuid}/history")
    void history(
            @PathVariable String uuid,
            @RequestParam @Nullable String since,
            @RequestParam @Nullable String until,
            @RequestParam(defaultValue = "1000") int limit,
            HttpServletRequest request,
            HttpServletResponse response)
            throws IOException {
        Instant from = Require.parsedTime("since", since, Instant.EPOCH);
        Instant to = Require.parsedTime("until", until, END_OF_TIME);
        Require.between("limit", limit, 1, MOST_PER_LIST);
        NodeState node = locate(uuid);
        String parent = node == null
                ? null
                : node.layout().gpus().get(node.layout().indexOf(uuid)).parent();
        try (var _ = budget.take(2000L * limit)) {
            List<GpuUse> ranks = jobs.historyOf(uuid, from, to, limit + 1);
            String nodeName = node != null
                    ? node.name()
                    : ranks.isEmpty() ? null : ranks.getFirst().node();
            List<Finding> findings = FindingHistory.of(
                    sql, parent == null ? List.of(uuid) : List.of(uuid, parent), nodeName, from, to, limit + 1);
            List<XidEvent> xids = sql.list(
                    "select gpu, code, at, hardware from xids where gpu in (?, ?) and at between ? and ? order by at desc, code limit ?",
                    row -> new XidEvent(
                            row.getString(1), row.getInt(2), Instant.ofEpochMilli(row.getLong(3)), row.getInt(4) != 0),
                    uuid,
                    parent == null ? uuid : parent,
                    from.toEpochMilli(),
                    to.toEpochMilli(),
                    limit + 1);
            boolean truncated = Stream.of(ranks, findings, xids).anyMatch(list -> list.size() > limit);
            Replies.json(
                    request,
                    response,
                    new GpuHistory(uuid, cut(ranks, limit), cut(findings, limit), cut(xids, limit), truncated));
        }
    }

    @PutMapping("/api/v1/gpus/{uuid}/cordon")
    void cordon(@PathVariable String uuid, HttpServletRequest request, HttpServletResponse response)
            throws IOException {
        String reason;
        try (MemoryBudget.Share share = budget.share()) {
            byte[] body = Bodies.read(request, LARGEST_CORDON, share);
            reason = body.length == 0
                    ? null
                    : Documents.parse(body, CordonRequest.class).reason();
        }
        Require.line("reason", reason, LONGEST_REASON);
        locate(uuid);
        String by = Caller.current().name();
        Replies.json(request, response, writer.call(transaction -> marks.cordon(transaction, uuid, reason, by)));
    }

    @DeleteMapping("/api/v1/gpus/{uuid}/cordon")
    void uncordon(@PathVariable String uuid, HttpServletResponse response) {
        locate(uuid);
        writer.run(transaction -> marks.uncordon(transaction, uuid));
        response.setStatus(HttpServletResponse.SC_NO_CONTENT);
    }

    /** Tables show the start of a UUID, so that is enough to look one up. A change needs all of it. */
    private String completed(String given) {
        Require.name("uuid", given);
        replica.refresh();
        if (given.length() < SHORTEST_PREFIX || fleet.nodeOf(given) != null) {
            return given;
        }
        var matches = new TreeSet<>(fleet.gpusStartingWith(given));
        String placed = sql.first(
                "select gpu from rank_gpus where gpu >= ? order by gpu limit 1", row -> row.getString(1), given);
        if (placed != null) {
            matches.add(placed);
            matches.addAll(sql.list(
                    "select gpu from rank_gpus where gpu > ? order by gpu limit 1", row -> row.getString(1), placed));
        }
        matches.removeIf(uuid -> !uuid.startsWith(given));
        if (matches.size() > 1 && !matches.contains(given)) {
            throw Problem.invalid("uuid", "begins both " + matches.first() + " and " + matches.last());
        }
        return matches.isEmpty() ? given : matches.first();
    }

    /** The node that reports a GPU, or null if it is known in another way. */
    private @Nullable NodeState locate(String uuid) {
        Require.name("uuid", uuid);
        replica.refresh();
        NodeState node = fleet.nodeOf(uuid);
        if (node == null
                && marks.of(uuid) == null
                && Stream.of("rank_gpus", "findings", "xids")
                        .allMatch(
                                table -> sql.number("select 1 from " + table + " where gpu = ? limit 1", uuid) == 0)) {
            throw Problem.notFound(
                    "no node or job has told of a GPU " + uuid + ". 'gpuplace node NAME' lists a node's UUIDs.");
        }
        return node;
    }

    private Gpu reported(String uuid, NodeState node) {
        int index = node.layout().indexOf(uuid);
        Layout.GpuSlot slot = node.layout().gpus().get(index);
        var assessment = new Assessment(node, marks);
        return new Gpu(
                uuid,
                node.name(),
                assessment.healthOf(slot),
                node.layout().simulated(),
                node.sample().receivedAt(),
                node.sample().report().gpus().get(index),
                assessment.cordonOf(slot),
                jobs.runningOn(uuid),
                assessment.findingsOf(slot));
    }

    private Gpu unreported(String uuid) {
        Mark mark = marks.of(uuid);
        List<GpuUse> last = jobs.historyOf(uuid, Instant.EPOCH, END_OF_TIME, 1);
        return new Gpu(
                uuid,
                last.isEmpty() ? null : last.getFirst().node(),
                mark == null || mark.failures().isEmpty() ? null : Status.UNHEALTHY,
                !last.isEmpty() && last.getFirst().simulated(),
                null,
                null,
                marks.cordonOf(uuid),
                jobs.runningOn(uuid),
                mark == null ? List.of() : mark.findings());
    }

    private static <T> List<T> cut(List<T> list, int limit) {
        return list.subList(0, Math.min(limit, list.size()));
    }
}
