package io.gpuplace.api;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Enough of a node's shape to draw it.
 *
 * @param fabric null if it has no InfiniBand port and is in no NVLink domain, or if its agent doesn't say
 */
public record NodeTopology(
        List<Socket> sockets,
        List<Device> gpus,
        List<Device> nics,
        List<Link> links,
        @Nullable Membership fabric) {
    public NodeTopology {
        sockets = Lists.copyOrEmpty(sockets);
        gpus = Lists.copyOrEmpty(gpus);
        nics = Lists.copyOrEmpty(nics);
        links = Lists.copyOrEmpty(links);
    }

    public NodeTopology(List<Socket> sockets, List<Device> gpus, List<Device> nics, List<Link> links) {
        this(sockets, gpus, nics, links, null);
    }

    /**
     * How the node is joined to others.
     *
     * @param nvlinkDomain the cluster's UUID, a dot and the clique, if its GPUs agree on them
     * @param adapters the GUIDs of its InfiniBand ports, as 16 hexadecimal digits in lower case
     */
    public record Membership(@Nullable String nvlinkDomain, List<String> adapters) {
        public Membership {
            adapters = Lists.copyOrEmpty(adapters);
        }
    }

    /**
     * A processor package.
     *
     * @param cpus a Linux CPU list
     */
    public record Socket(int index, int cores, String cpus, List<Integer> numa) {
        public Socket {
            numa = Lists.copyOrEmpty(numa);
        }
    }

    /**
     * A GPU or a network card.
     *
     * @param id a GPU's UUID, or a card's name such as {@code mlx5_0}
     * @param socket the index of the nearest socket
     * @param cpus the nearest CPUs, as a Linux CPU list
     */
    public record Device(
            String id,
            @Nullable String pci,
            @Nullable Integer socket,
            @Nullable Integer numa,
            @Nullable String cpus) {}

    /**
     * A path between two devices that is shorter than the one through their socket. List each pair once.
     *
     * @param from a device's id, or a name such as {@code nvswitch} for a fabric that several devices join
     * @param kind such as {@code nvlink}, {@code xgmi} or {@code pcie-switch}
     */
    public record Link(
            String from, String to, String kind, @Nullable Double gigabytesPerSecond) {}
}
