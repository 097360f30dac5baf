package io.gpuplace.coordinator.node;

import io.gpuplace.api.Fabric;
import io.gpuplace.api.NodeTopology;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Component;

/** The NVLink domains and adapters that agents report. A node's topology is read again only when its hash has changed. */
@Component
public final class NodeAttachments {
    private final NodeRegistry registry;
    private final NodeRepository repository;
    private Map<String, Entry> entries = Map.of();

    private record Entry(long topology, Fabric.@Nullable Attachment attachment) {}

    NodeAttachments(NodeRegistry registry, NodeRepository repository) {
        this.registry = registry;
        this.repository = repository;
    }

    /** By name, for the nodes that have either. */
    public synchronized List<Fabric.Attachment> all() {
        Map<String, Entry> current = new HashMap<>();
        List<Fabric.Attachment> attachments = new ArrayList<>();
        registry.all().filter(node -> node.metadata().topology() != 0).forEach(node -> {
            Entry entry = entries.get(node.name());
            if (entry == null || entry.topology() != node.metadata().topology()) {
                entry = new Entry(node.metadata().topology(), read(node.name()));
            }
            current.put(node.name(), entry);
            if (entry.attachment() != null) {
                attachments.add(entry.attachment());
            }
        });
        entries = current;
        return attachments;
    }

    private Fabric.@Nullable Attachment read(String node) {
        NodeTopology.Membership own =
                repository.findTopology(node).map(NodeTopology::fabric).orElse(null);
        return own == null ? null : new Fabric.Attachment(node, own.nvlinkDomain(), own.adapters());
    }
}
