package io.gpuplace.coordinator.node;

import com.github.benmanes.caffeine.cache.Ticker;
import io.gpuplace.api.Memory;
import io.gpuplace.coordinator.condition.GpuConditionRepository;
import io.gpuplace.coordinator.http.ProblemException;
import io.gpuplace.coordinator.job.LiveMemory;
import io.gpuplace.coordinator.job.StoredJob;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Component;

/**
 * Every node's last report, in memory.
 *
 * <p>Three sources change it at once: requests that bring readings, this replica's commits, and the rows of other
 * replicas. Each brings a whole state and the newer one wins, so their order does not matter.
 */
@Component
public final class NodeRegistry implements LiveMemory {
    private final Map<String, NodeState> nodes = new ConcurrentHashMap<>();
    private final NavigableSet<String> names = new ConcurrentSkipListSet<>();
    private final Map<String, List<String>> nodesByGpu = new ConcurrentHashMap<>();
    private final AtomicLong bytes = new AtomicLong();
    private final AtomicLong earliestDueTicks;
    private final long maxBytes = Runtime.getRuntime().maxMemory() * 3 / 10;
    private final GpuConditionRepository conditions;

    NodeRegistry(GpuConditionRepository conditions, Ticker ticker) {
        earliestDueTicks = new AtomicLong(ticker.read());
        this.conditions = conditions;
    }

    public @Nullable NodeState node(String name) {
        return nodes.get(name);
    }

    /** In the order of their names, beginning after this one. */
    public Stream<NodeState> after(String name) {
        return names.tailSet(name, false).stream().map(nodes::get).filter(Objects::nonNull);
    }

    public Stream<NodeState> all() {
        return after("");
    }

    /** Whether any node {@linkplain NodeState#isOverdue is overdue}. It passes over the nodes only once one may be. */
    synchronized boolean hasOverdue(long sinceTicks, long nowTicks) {
        if (nowTicks - earliestDueTicks.get() < 0) {
            return false;
        }
        earliestDueTicks.set(nowTicks + Duration.ofHours(1).toNanos());
        boolean found = false;
        for (NodeState node : nodes.values()) {
            noteDue(node);
            found |= node.isOverdue(sinceTicks, nowTicks);
        }
        return found;
    }

    /** A new state is noted once it is in the map, so that a pass which begins meanwhile sees it or keeps its time. */
    private void noteDue(@Nullable NodeState node) {
        if (node != null && !node.isSilent()) {
            // Ticks may wrap around, so only their differences count.
            earliestDueTicks.accumulateAndGet(node.dueAtTicks(), (one, other) -> one - other < 0 ? one : other);
        }
    }

    int size() {
        return nodes.size();
    }

    public NodeHealth healthOf(NodeState node) {
        return new NodeHealth(node, conditions);
    }

    /** The node that reports this GPU; where several do, the one that {@link HardwareOwners} gives it to. */
    public @Nullable NodeState nodeOf(String gpu) {
        return holders(gpu)
                .min(Comparator.comparing(NodeState::isSilent)
                        .thenComparing(node -> !node.canRead(gpu))
                        .thenComparing(node -> node.metadata().listedSecond().contains(gpu))
                        .thenComparing(NodeState::name))
                .orElse(null);
    }

    public List<String> gpusStartingWith(String prefix) {
        return nodesByGpu.keySet().stream()
                .filter(gpu -> gpu.startsWith(prefix))
                .toList();
    }

    /** The GPUs that several nodes report now, each with those nodes. */
    public Map<String, List<String>> duplicates() {
        Map<String, List<String>> duplicates = new TreeMap<>();
        nodesByGpu.forEach((gpu, all) -> {
            List<String> live = all.size() == 1
                    ? all
                    : holders(gpu)
                            .filter(node -> !node.isSilent())
                            .map(NodeState::name)
                            .sorted()
                            .toList();
            if (live.size() > 1) {
                duplicates.put(gpu, live);
            }
        });
        return duplicates;
    }

    @Override
    public @Nullable Memory of(String node, StoredJob job, int rank) {
        NodeState state = nodes.get(node);
        List<NodeInventory.RankEntry> ranks =
                state == null ? List.of() : state.inventory().ranks();
        for (int i = 0; state != null && i < ranks.size(); i++) {
            NodeInventory.RankEntry entry = ranks.get(i);
            if (entry.rank() == rank
                    && entry.jobId().equals(job.id())
                    && entry.launch().equals(job.launch())
                    && (entry.user() == null || entry.user().equals(job.user()))) {
                return state.readings().rankMemory(i);
            }
        }
        return null;
    }

    @Override
    public long version(String node) {
        NodeState state = nodes.get(node);
        return state == null
                ? 0
                : state.version() * 1_000_000_007 + state.readings().sequence();
    }

    /** Refuses a state for which the heap has no room. A node that is known can always go on as it was. */
    void requireRoom(@Nullable NodeState old, long wanted) {
        long held = old == null ? 0 : old.bytes();
        if (wanted > held + held / 4 && bytes.get() + wanted - held > maxBytes) {
            throw ProblemException.of(
                    503,
                    "the coordinator's heap holds no more nodes. Give it more with GPUPLACE_COORDINATOR_OPTS=-Xmx…");
        }
    }

    /** Keeps new readings, unless the node has changed or gone meanwhile. */
    void updateReadings(NodeState state) {
        noteDue(nodes.computeIfPresent(
                state.name(), (name, old) -> old.isOlderThan(state) ? replace(name, old, state) : old));
    }

    void update(NodeState state) {
        noteDue(nodes.compute(
                state.name(), (name, old) -> old == null || old.isOlderThan(state) ? replace(name, old, state) : old));
    }

    void remove(String name, long version) {
        nodes.computeIfPresent(name, (key, old) -> old.version() < version ? replace(name, old, null) : old);
    }

    @SuppressWarnings("ReferenceEquality") // With the same inventory, no GPU came or went.
    private @Nullable NodeState replace(String name, @Nullable NodeState old, @Nullable NodeState next) {
        bytes.addAndGet((next == null ? 0 : next.bytes()) - (old == null ? 0 : old.bytes()));
        if (old == null || next == null || old.inventory() != next.inventory()) {
            Set<String> before = gpusOf(old);
            Set<String> after = gpusOf(next);
            after.stream().filter(gpu -> !before.contains(gpu)).forEach(gpu -> index(gpu, name, true));
            before.stream().filter(gpu -> !after.contains(gpu)).forEach(gpu -> index(gpu, name, false));
            if (next == null) {
                names.remove(name);
            } else {
                names.add(name);
            }
        }
        return next;
    }

    private void index(String gpu, String node, boolean holds) {
        nodesByGpu.compute(gpu, (key, old) -> {
            List<String> holders = new ArrayList<>(old == null ? List.of() : old);
            holders.remove(node);
            if (holds) {
                holders.add(node);
            }
            return holders.isEmpty() ? null : List.copyOf(holders);
        });
    }

    Stream<NodeState> holders(String gpu) {
        return nodesByGpu.getOrDefault(gpu, List.of()).stream()
                .map(nodes::get)
                .filter(node -> node != null && node.inventory().indexOf(gpu) >= 0);
    }

    private static Set<String> gpusOf(@Nullable NodeState state) {
        return state == null
                ? Set.of()
                : state.inventory().gpus().stream()
                        .map(NodeInventory.GpuEntry::uuid)
                        .collect(Collectors.toSet());
    }
}
