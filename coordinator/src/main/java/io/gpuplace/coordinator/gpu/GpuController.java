package io.gpuplace.coordinator.gpu;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.gpuplace.api.Cordon;
import io.gpuplace.api.Finding;
import io.gpuplace.api.Gpu;
import io.gpuplace.api.GpuHistory;
import io.gpuplace.api.GpuUse;
import io.gpuplace.api.NodeReport;
import io.gpuplace.api.Status;
import io.gpuplace.api.XidEvent;
import io.gpuplace.coordinator.condition.GpuCondition;
import io.gpuplace.coordinator.condition.GpuConditionRepository;
import io.gpuplace.coordinator.finding.FindingRepository;
import io.gpuplace.coordinator.http.BoundedBody;
import io.gpuplace.coordinator.http.ProblemException;
import io.gpuplace.coordinator.http.RequestJson;
import io.gpuplace.coordinator.http.RequestMemory;
import io.gpuplace.coordinator.http.Validate;
import io.gpuplace.coordinator.job.JobSearchRepository;
import io.gpuplace.coordinator.job.RankRunRepository;
import io.gpuplace.coordinator.node.NodeHealth;
import io.gpuplace.coordinator.node.NodeInventory;
import io.gpuplace.coordinator.node.NodeRegistry;
import io.gpuplace.coordinator.node.NodeState;
import io.gpuplace.coordinator.security.Caller;
import io.gpuplace.coordinator.security.Viewer;
import io.gpuplace.coordinator.store.ChangeFeed;
import io.gpuplace.coordinator.store.WriteQueue;
import java.time.Instant;
import java.util.List;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.security.core.annotation.AuthenticationPrincipal;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;

/** A GPU is known from a node's report, from a job, from a finding or from its condition. */
@RestController
@RequestMapping("/api/v1/gpus/{uuid}")
final class GpuController {
    private static final int MAX_PER_LIST = 5000;
    private static final int MIN_PREFIX_LENGTH = 12;
    private static final int MAX_REASON_LENGTH = 500;
    private static final Instant END_OF_TIME = Instant.parse("9999-01-01T00:00:00Z");

    private final NodeRegistry registry;
    private final GpuConditionRepository conditions;
    private final JobSearchRepository jobs;
    private final RankRunRepository ranks;
    private final FindingRepository findings;
    private final ChangeFeed feed;
    private final WriteQueue writes;

    record CordonRequest(@Nullable String reason) {}

    GpuController(
            NodeRegistry registry,
            GpuConditionRepository conditions,
            JobSearchRepository jobs,
            RankRunRepository ranks,
            FindingRepository findings,
            ChangeFeed feed,
            WriteQueue writes) {
        this.registry = registry;
        this.conditions = conditions;
        this.jobs = jobs;
        this.ranks = ranks;
        this.findings = findings;
        this.feed = feed;
        this.writes = writes;
    }

    @GetMapping
    Gpu get(@PathVariable("uuid") String prefix, Viewer viewer, RequestMemory memory) {
        String uuid = expand(prefix);
        NodeState node = requireKnown(uuid);
        if (node == null) {
            return withoutAgent(viewer, uuid);
        }
        memory.reserve(node.readings().bytesWhenParsed());
        int index = node.inventory().indexOf(uuid);
        NodeInventory.GpuEntry gpu = node.inventory().gpus().get(index);
        NodeReport report = node.readings().report();
        NodeHealth health = registry.healthOf(node);
        return new Gpu(
                uuid,
                node.name(),
                health.healthOf(gpu),
                node.inventory().simulated(),
                node.readings().receivedAt(),
                report.gpus().get(index),
                health.cordonOf(gpu),
                visible(viewer, ranks.runningOn(uuid)),
                viewer.findings(health.findingsOf(gpu)),
                (node.isSilent() || report.jobs() == null) ? true : null,
                node.isSilent() ? visible(viewer, ranks.lostOn(uuid)) : List.of(),
                viewer.seesAll() ? null : true);
    }

    @GetMapping("/history")
    GpuHistory history(
            @PathVariable String uuid,
            @RequestParam @Nullable String since,
            @RequestParam @Nullable String until,
            @RequestParam(defaultValue = "1000") int limit,
            Viewer viewer,
            RequestMemory memory) {
        Instant from = Validate.parsedTime("since", since, Instant.EPOCH);
        Instant to = Validate.parsedTime("until", until, END_OF_TIME);
        Validate.between("limit", limit, 1, MAX_PER_LIST);
        NodeState node = requireKnown(uuid);
        memory.reserve(2000L * limit);
        String parent = node == null
                ? null
                : node.inventory().gpus().get(node.inventory().indexOf(uuid)).parent();
        List<String> gpus = parent == null ? List.of(uuid) : List.of(uuid, parent);
        List<GpuUse> uses = ranks.historyOf(viewer, uuid, from, to, limit + 1);
        String nodeName = node != null
                ? node.name()
                : uses.isEmpty() ? null : uses.getFirst().node();
        List<Finding> raised = findings.history(gpus, nodeName, from, to, limit + 1);
        List<XidEvent> xids = findings.xids(gpus, from, to, limit + 1);
        boolean truncated = Stream.of(uses, raised, xids).anyMatch(list -> list.size() > limit);
        return new GpuHistory(
                uuid, first(uses, limit), viewer.findings(first(raised, limit)), first(xids, limit), truncated);
    }

    @PutMapping("/cordon")
    Cordon cordon(
            @PathVariable String uuid,
            @AuthenticationPrincipal Caller caller,
            @BoundedBody(maxBytes = 8 << 10) byte[] json) {
        String reason = json.length == 0
                ? null
                : RequestJson.parse(json, CordonRequest.class).reason();
        Validate.line("reason", reason, MAX_REASON_LENGTH);
        requireKnown(uuid);
        return writes.call(transaction -> conditions.cordon(transaction, uuid, reason, caller.name()));
    }

    @DeleteMapping("/cordon")
    @ResponseStatus(HttpStatus.NO_CONTENT)
    void uncordon(@PathVariable String uuid) {
        requireKnown(uuid);
        writes.run(transaction -> conditions.uncordon(transaction, uuid));
    }

    /** Tables show the start of a UUID, so that is enough to look one up. A change needs all of it. */
    private String expand(String prefix) {
        Validate.name("uuid", prefix);
        feed.refresh();
        if (prefix.length() < MIN_PREFIX_LENGTH || registry.nodeOf(prefix) != null) {
            return prefix;
        }
        var matches = new TreeSet<>(registry.gpusStartingWith(prefix));
        matches.addAll(jobs.gpusStartingWith(prefix, 2));
        if (matches.size() > 1 && !matches.contains(prefix)) {
            throw ProblemException.invalid("uuid", "begins both " + matches.first() + " and " + matches.last());
        }
        return matches.isEmpty() ? prefix : matches.first();
    }

    /** Returns the node that reports the GPU, or null if it is known in another way. */
    @CanIgnoreReturnValue
    private @Nullable NodeState requireKnown(String uuid) {
        Validate.name("uuid", uuid);
        feed.refresh();
        NodeState node = registry.nodeOf(uuid);
        if (node == null
                && !conditions.all().containsKey(uuid)
                && !jobs.gpusStartingWith(uuid, 1).contains(uuid)
                && !findings.anyOnGpu(uuid)) {
            throw ProblemException.notFound(
                    "no node or job has told of a GPU " + uuid + ". 'gpuplace node NAME' lists a node's UUIDs.");
        }
        return node;
    }

    private Gpu withoutAgent(Viewer viewer, String uuid) {
        GpuCondition condition = conditions.of(uuid);
        List<GpuUse> last = ranks.historyOf(Viewer.ALL, uuid, Instant.EPOCH, END_OF_TIME, 1);
        List<GpuUse> lost = ranks.lostOn(uuid);
        return new Gpu(
                uuid,
                last.isEmpty() ? null : last.getFirst().node(),
                condition.failures().isEmpty() ? null : Status.UNHEALTHY,
                !last.isEmpty() && last.getFirst().simulated(),
                null,
                null,
                condition.cordon(),
                visible(viewer, ranks.runningOn(uuid)),
                viewer.findings(condition.findings()),
                lost.isEmpty() ? null : true,
                visible(viewer, lost),
                viewer.seesAll() ? null : true);
    }

    private static List<GpuUse> visible(Viewer viewer, List<GpuUse> uses) {
        return uses.stream().filter(use -> viewer.sees(use.user())).toList();
    }

    private static <T> List<T> first(List<T> list, int limit) {
        return list.subList(0, Math.min(limit, list.size()));
    }
}
