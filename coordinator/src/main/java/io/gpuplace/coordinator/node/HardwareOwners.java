package io.gpuplace.coordinator.node;

import io.gpuplace.api.GpuReading;
import io.gpuplace.api.NodeReport;
import io.gpuplace.coordinator.condition.GpuConditionRepository;
import io.gpuplace.coordinator.security.Ownership;
import io.gpuplace.coordinator.store.Transaction;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Component;

/**
 * A GPU belongs to the node that listed it first. Cards move and nodes are renamed, so a node that lists it later takes it
 * over while the first is silent or can no longer read it.
 */
@Component
final class HardwareOwners implements Ownership.Owners {
    private final NodeRegistry registry;
    private final GpuConditionRepository conditions;

    HardwareOwners(NodeRegistry registry, GpuConditionRepository conditions) {
        this.conditions = conditions;
        this.registry = registry;
    }

    @Override
    public boolean isOtherNode(String name, String reporter, NodeReport report) {
        // A machine that was given an alias still calls itself by the name that it shares.
        if (name.equals(reporter) || reporter.startsWith(name + "~")) {
            return false;
        }
        NodeState node = registry.node(name);
        return node != null && !isSameMachine(node, report);
    }

    @Override
    public @Nullable String otherOwnerOf(String gpu, String reporter, NodeReport report) {
        NodeState owner = registry.nodeOf(gpu);
        if (owner == null || owner.name().equals(reporter) || isSameMachine(owner, report)) {
            return null;
        }
        boolean takesOver = (owner.isSilent() || !owner.canRead(gpu))
                && report.gpus().stream().anyMatch(listed -> listed.uuid().equals(gpu) && listed.memory() != null);
        return takesOver || wasFirst(registry.node(reporter), gpu) ? null : owner.name();
    }

    @Override
    public List<String> usersOn(String gpu) {
        NodeState node = registry.nodeOf(gpu);
        return node == null || node.isSilent()
                ? List.of()
                : node.inventory().ranks().stream()
                        .filter(rank -> rank.gpus().contains(gpu))
                        .flatMap(rank -> Stream.ofNullable(rank.user()))
                        .toList();
    }

    /** Notes the cards that have left a node, and those that have come to it. */
    void recordMoves(Transaction transaction, String node, @Nullable NodeState old, List<GpuReading> listed) {
        Set<String> uuids = listed.stream().map(GpuReading::uuid).collect(Collectors.toSet());
        for (NodeInventory.GpuEntry gpu : old == null
                ? List.<NodeInventory.GpuEntry>of()
                : old.inventory().gpus()) {
            if (!uuids.contains(gpu.uuid())
                    && registry.holders(gpu.uuid())
                            .allMatch(holder -> holder.name().equals(node))) {
                conditions.setRemoved(transaction, gpu.uuid(), true);
            }
        }
        // Not only the new ones: another node may have dropped a card in the same commit in which this one first listed
        // it.
        uuids.forEach(gpu -> conditions.setRemoved(transaction, gpu, false));
    }

    /** The GPUs in a report that another node listed first. */
    List<String> listedSecond(String reporter, @Nullable NodeState old, NodeReport report) {
        return report.gpus().stream()
                .map(GpuReading::uuid)
                .filter(gpu -> !wasFirst(old, gpu)
                        && registry.holders(gpu)
                                .anyMatch(other -> !other.name().equals(reporter) && wasFirst(other, gpu)))
                .toList();
    }

    private static boolean wasFirst(@Nullable NodeState node, String gpu) {
        return node != null
                && node.inventory().indexOf(gpu) >= 0
                && !node.metadata().listedSecond().contains(gpu);
    }

    private static boolean isSameMachine(NodeState node, NodeReport report) {
        String machine = report.machineId();
        return machine != null && machine.equals(node.metadata().machineId());
    }
}
