package io.gpuplace.coordinator.fault;

import io.gpuplace.api.FaultRanking;
import io.gpuplace.api.GpuRef;
import io.gpuplace.api.GpuUse;
import io.gpuplace.coordinator.http.RequestMemory;
import io.gpuplace.coordinator.http.Validate;
import io.gpuplace.coordinator.job.RankFaultFinder;
import io.gpuplace.coordinator.job.RankRunRepository;
import io.gpuplace.coordinator.node.NodeInventory;
import io.gpuplace.coordinator.node.NodeRegistry;
import io.gpuplace.coordinator.node.NodeState;
import io.gpuplace.coordinator.security.Viewer;
import io.gpuplace.coordinator.store.ChangeFeed;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** Ranks GPUs, nodes or codes by their faults, and finds the jobs that those hit. */
@RestController
final class FaultController {
    private static final int MAX_ITEMS = 200;
    private static final int MAX_JOBS = 20;
    /** Of one item. Each is a GPU during one fault, and costs a query. */
    private static final int MAX_LOOKUPS = 32;

    private static final int RANKS_PER_LOOKUP = 50;
    private static final Duration DEFAULT_SPAN = Duration.ofDays(30);

    private static final Comparator<Fault> NEWEST_FIRST =
            Comparator.comparing(Fault::from).reversed();

    private final FaultRepository repository;
    private final RankRunRepository ranks;
    private final NodeRegistry registry;
    private final ChangeFeed feed;
    private final InstantSource clock;

    private record Lookup(String gpu, Fault fault) {}

    FaultController(
            FaultRepository repository,
            RankRunRepository ranks,
            NodeRegistry registry,
            ChangeFeed feed,
            InstantSource clock) {
        this.repository = repository;
        this.ranks = ranks;
        this.registry = registry;
        this.feed = feed;
        this.clock = clock;
    }

    @GetMapping("/api/v1/faults")
    FaultRanking rank(
            @RequestParam @Nullable String since,
            @RequestParam(defaultValue = "gpu") String by,
            @RequestParam(defaultValue = "50") int limit,
            Viewer viewer,
            RequestMemory memory) {
        Instant from = Validate.parsedTime("since", since, clock.instant().minus(DEFAULT_SPAN));
        Validate.oneOf("by", by, List.of("gpu", "node", "code"));
        Validate.between("limit", limit, 1, MAX_ITEMS);
        feed.refresh();
        FaultRepository.Found found = repository.since(from, clock.instant());
        memory.reserve(400L * found.faults().size());
        Map<String, List<Fault>> groups = new TreeMap<>();
        for (Fault fault :
                found.faults().stream().map(this::withNode).sorted(NEWEST_FIRST).toList()) {
            String key = by.equals("gpu") ? fault.gpu() : by.equals("node") ? fault.node() : fault.code();
            if (key != null) {
                groups.computeIfAbsent(key, _ -> new ArrayList<>()).add(fault);
            }
        }
        List<FaultRanking.Item> items = groups.values().stream()
                .sorted(Comparator.<List<Fault>>comparingInt(List::size)
                        .reversed()
                        .thenComparing(List::getFirst, NEWEST_FIRST))
                .limit(limit)
                .map(faults -> item(by, faults, from, viewer))
                .toList();
        return new FaultRanking(by, from, items, groups.size(), found.truncated(), viewer.seesAll() ? null : true);
    }

    /** Release 0.1.0 did not store an Xid's node. */
    private Fault withNode(Fault fault) {
        NodeState node = fault.node() != null || fault.gpu() == null ? null : registry.nodeOf(fault.gpu());
        return node == null
                ? fault
                : new Fault(fault.gpu(), node.name(), fault.code(), fault.meaning(), fault.from(), fault.until());
    }

    /** @param faults newest first */
    private FaultRanking.Item item(String by, List<Fault> faults, Instant since, Viewer viewer) {
        Fault last = faults.getFirst();
        GpuRef gpu = null;
        String status = null;
        if (by.equals("gpu") && last.gpu() != null) {
            NodeState node = registry.nodeOf(last.gpu());
            gpu = GpuRef.of(last.gpu());
            if (node != null) {
                NodeInventory.GpuEntry entry =
                        node.inventory().gpus().get(node.inventory().indexOf(last.gpu()));
                gpu = entry.ref();
                status = registry.healthOf(node).healthOf(entry);
            }
        } else if (by.equals("node") && last.node() != null) {
            NodeState node = registry.node(last.node());
            status = node == null ? null : registry.healthOf(node).status();
        }

        List<Lookup> lookups = faults.stream()
                .limit(MAX_LOOKUPS + 1L)
                .flatMap(fault -> gpusOf(fault).map(uuid -> new Lookup(uuid, fault)))
                .toList();
        boolean more = lookups.size() > MAX_LOOKUPS || faults.size() > MAX_LOOKUPS;
        List<GpuUse> uses = new ArrayList<>();
        for (Lookup lookup : lookups.subList(0, Math.min(MAX_LOOKUPS, lookups.size()))) {
            List<GpuUse> during = ranksDuring(lookup, since, viewer);
            more |= during.size() == RANKS_PER_LOOKUP;
            uses.addAll(during);
        }
        List<FaultRanking.Job> jobs = uses.stream()
                .sorted(Comparator.comparing(GpuUse::startedAt).reversed())
                .map(use -> new FaultRanking.Job(use.jobId(), use.attempt(), use.user()))
                .distinct()
                .toList();
        return new FaultRanking.Item(
                gpu,
                by.equals("code") ? null : last.node(),
                by.equals("code") ? last.code() : null,
                status,
                faults.size(),
                (int) faults.stream()
                        .map(Fault::node)
                        .filter(Objects::nonNull)
                        .distinct()
                        .count(),
                last.from(),
                causes(faults),
                jobs.subList(0, Math.min(MAX_JOBS, jobs.size())),
                more || jobs.size() > MAX_JOBS);
    }

    /** A card with its MIG slices, or all that a node has now. */
    private Stream<String> gpusOf(Fault fault) {
        if (fault.gpu() != null) {
            return Stream.concat(Stream.of(fault.gpu()), repository.slicesOf(fault.gpu()).stream());
        }
        NodeState node = fault.node() == null ? null : registry.node(fault.node());
        return node == null ? Stream.empty() : node.inventory().gpus().stream().map(NodeInventory.GpuEntry::uuid);
    }

    private List<GpuUse> ranksDuring(Lookup lookup, Instant since, Viewer viewer) {
        Fault fault = lookup.fault();
        Instant from = fault.from()
                .minus(fault.code().startsWith("xid-") ? RankFaultFinder.XID_DELAY : RankFaultFinder.SAMPLE_DELAY);
        Instant until = Objects.requireNonNullElse(fault.until(), clock.instant());
        return ranks.historyOf(viewer, lookup.gpu(), from.isBefore(since) ? since : from, until, RANKS_PER_LOOKUP);
    }

    private static List<FaultRanking.Cause> causes(List<Fault> faults) {
        return faults.stream()
                .collect(Collectors.groupingBy(Fault::code, TreeMap::new, Collectors.toList()))
                .values()
                .stream()
                .map(same -> new FaultRanking.Cause(
                        same.getFirst().code(), same.getFirst().meaning(), same.size()))
                .sorted(Comparator.comparingInt(FaultRanking.Cause::faults).reversed())
                .toList();
    }
}
