package io.gpuplace.coordinator.page;

import io.gpuplace.coordinator.http.Validate;
import io.gpuplace.coordinator.job.JobSearchRepository;
import io.gpuplace.coordinator.node.NodeInventory;
import io.gpuplace.coordinator.node.NodeRegistry;
import io.gpuplace.coordinator.node.NodeState;
import io.gpuplace.coordinator.security.Viewer;
import io.gpuplace.coordinator.store.ChangeFeed;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** Finds jobs, nodes, GPUs and users by a part of their names. Every query walks an index, so none grows with the history. */
@RestController
final class SearchController {
    private static final int MAX_PER_KIND = 6;

    /** A shorter text would match too many UUIDs. */
    private static final int MIN_UUID_LENGTH = 4;

    private static final int UUID_KIND_LENGTH = "GPU-".length();

    private final NodeRegistry registry;
    private final ChangeFeed feed;
    private final JobSearchRepository jobs;

    /** @param node where a GPU is */
    record Match(String kind, String name, @Nullable String node) {}

    private interface Index {
        List<String> startingWith(Viewer viewer, String prefix, int limit);
    }

    SearchController(NodeRegistry registry, ChangeFeed feed, JobSearchRepository jobs) {
        this.registry = registry;
        this.feed = feed;
        this.jobs = jobs;
    }

    /** Exact matches first. */
    @GetMapping("/api/page/search")
    List<Match> find(@RequestParam(defaultValue = "") String text, Viewer viewer) {
        Validate.name("text", text);
        feed.refresh();
        return Stream.of(
                        jobIds(viewer, text).map(id -> new Match("job", id, null)),
                        nodes(text).map(name -> new Match("node", name, null)),
                        inAnyCase(viewer, text, jobs::usersStartingWith).stream()
                                .map(user -> new Match("user", user, null)),
                        gpus(text))
                .flatMap(matches -> matches)
                .sorted(Comparator.comparing(match -> !match.name().equalsIgnoreCase(text)))
                .toList();
    }

    /** An allocation stands for its steps, as it does on the command line. */
    private Stream<String> jobIds(Viewer viewer, String text) {
        List<String> allocations = inAnyCase(viewer, text, jobs::allocationsStartingWith);
        Stream<String> steps = inAnyCase(viewer, text, jobs::idsStartingWith).stream()
                .filter(step -> allocations.stream().noneMatch(id -> step.startsWith(id + ".")));
        return Stream.concat(allocations.stream(), steps).distinct().limit(MAX_PER_KIND);
    }

    private static List<String> inAnyCase(Viewer viewer, String text, Index index) {
        return AnyCase.startingWith(text, MAX_PER_KIND, (prefix, limit) -> index.startingWith(viewer, prefix, limit));
    }

    private Stream<String> nodes(String text) {
        String substring = text.toLowerCase(Locale.ROOT);
        return registry.all()
                .map(NodeState::name)
                .filter(name -> name.toLowerCase(Locale.ROOT).contains(substring))
                .sorted(Comparator.comparingInt(String::length))
                .limit(MAX_PER_KIND);
    }

    private Stream<Match> gpus(String text) {
        if (text.length() < MIN_UUID_LENGTH) {
            return Stream.empty();
        }
        Map<String, Match> found = new LinkedHashMap<>();
        NodeState exactNode = registry.nodeOf(text);
        if (exactNode != null) {
            found.put(text, new Match("gpu", text, exactNode.name()));
        }
        for (NodeState node : registry.all().toList()) {
            for (NodeInventory.GpuEntry gpu : node.inventory().gpus()) {
                if (found.size() < MAX_PER_KIND && uuidStartsWith(gpu.uuid(), text)) {
                    found.putIfAbsent(gpu.uuid(), new Match("gpu", gpu.uuid(), node.name()));
                }
            }
        }
        // A GPU that has left the cluster, or has no agent, is known from the jobs that ran on it.
        for (String prefix : List.of(text, "GPU-" + text)) {
            jobs.gpusStartingWith(prefix, MAX_PER_KIND)
                    .forEach(gpu -> found.putIfAbsent(gpu, new Match("gpu", gpu, null)));
        }
        return found.values().stream().limit(MAX_PER_KIND);
    }

    /** In either case, and with or without its "GPU-" or "MIG-". */
    private static boolean uuidStartsWith(String uuid, String text) {
        return uuid.regionMatches(true, 0, text, 0, text.length())
                || uuid.regionMatches(true, UUID_KIND_LENGTH, text, 0, text.length());
    }
}
