package io.gpuplace.api;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The network between a cluster's nodes, as a site's file describes it, with what the nodes' agents add.
 *
 * @param domains the NVLink domains that the file names
 * @param reported what agents say of their own nodes, which counts before the file
 */
public record Fabric(List<Switch> switches, List<Domain> domains, List<Attachment> reported) {
    public static final Fabric NONE = new Fabric(List.of(), List.of(), List.of());

    /** The highest level of a switch. */
    public static final int MAX_LEVEL = 15;

    /** The most switches, nodes, adapters and links in all, each counted as often as it is listed. */
    public static final int MAX_ENTRIES = 500_000;

    /** The most bytes of JSON that the coordinator takes. */
    public static final int MAX_BYTES = 16 << 20;

    public Fabric {
        switches = Lists.copyOrEmpty(switches);
        domains = Lists.copyOrEmpty(domains);
        reported = Lists.copyOrEmpty(reported);
    }

    public Fabric withReported(List<Attachment> attachments) {
        return new Fabric(switches, domains, attachments);
    }

    /**
     * A switch, or one of Slurm's blocks.
     *
     * @param name no other switch has it
     * @param level 0 for a leaf
     * @param switches those that it is linked to, of its own level or a lower one
     */
    public record Switch(String name, int level, List<String> nodes, List<Adapter> adapters, List<String> switches) {
        public Switch {
            nodes = Lists.copyOrEmpty(nodes);
            adapters = Lists.copyOrEmpty(adapters);
            switches = Lists.copyOrEmpty(switches);
        }
    }

    /**
     * An InfiniBand adapter's port.
     *
     * @param guid the port's, as 16 hexadecimal digits in lower case
     * @param node the host that its description names
     */
    public record Adapter(String guid, @Nullable String node) {}

    /** Nodes whose GPUs reach each other over NVLink. */
    public record Domain(String name, List<String> nodes) {
        public Domain {
            nodes = Lists.copyOrEmpty(nodes);
        }
    }

    /**
     * How a node is attached.
     *
     * @param domain its NVLink domain: the cluster's UUID, a dot and the clique
     * @param adapters the GUIDs of its InfiniBand ports
     */
    public record Attachment(String node, @Nullable String domain, List<String> adapters) {
        public Attachment {
            adapters = Lists.copyOrEmpty(adapters);
        }
    }
}
