package io.gpuplace.monitor.collect;

import io.gpuplace.api.NodeTopology;
import io.gpuplace.machine.CpuSet;
import io.gpuplace.machine.GpuDevice;
import io.gpuplace.machine.GpuLink;
import io.gpuplace.machine.Machine;
import io.gpuplace.machine.Nic;
import io.gpuplace.machine.PciAddress;
import io.gpuplace.machine.Processors;
import io.gpuplace.machine.Vendor;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Describes the node's sockets, GPUs, NICs and links for the coordinator's page, and how it is joined to the fabric. */
public final class TopologyCollector implements Collector {
    private final Machine host;
    private final GpuRegistry gpus;
    private final List<String> adapters;
    private List<?> lastInput = List.of();
    private @Nullable NodeTopology topology;

    /** @param adapters the GUIDs of its InfiniBand ports */
    public TopologyCollector(Machine host, GpuRegistry gpus, List<String> adapters) {
        // Whether the agent itself could open a card says nothing of the ranks.
        this.host = host.withNics(host.nics().stream()
                .filter(nic -> nic.isUp() && nic.physicalFunction() == null)
                .toList());
        this.gpus = gpus;
        this.adapters = adapters;
    }

    @Override
    public void collect(Sample sample) {
        List<GpuDevice> cards = gpus.inPciOrder().stream()
                .filter(gpu -> gpu.parent() == null)
                .map(TrackedGpu::gpu)
                .toList();
        List<GpuLink> links = sample.driver.devices().stream()
                .flatMap(device -> device.links().stream())
                .toList();
        NodeTopology.Membership fabric = new NodeTopology.Membership(nvlinkDomain(sample.driver), adapters);
        // A card that did not answer lists no links, though it still has them.
        if (!List.of(cards, links, fabric).equals(lastInput) && (sample.driver.isComplete() || topology == null)) {
            topology = describe(host.withGpus(cards, links), fabric);
            lastInput = List.of(cards, links, fabric);
        }
        sample.topology = topology;
    }

    /** Spelt as NVIDIA's label nvidia.com/gpu.clique is. A node whose GPUs are in several has no one place. */
    private static @Nullable String nvlinkDomain(DriverSample driver) {
        List<String> domains = driver.devices().stream()
                .map(device -> device.reading().nvlinkFabric())
                .filter(fabric -> fabric != null && fabric.clusterUuid() != null && fabric.clique() != null)
                .map(fabric -> fabric.clusterUuid() + "." + fabric.clique())
                .distinct()
                .toList();
        return domains.size() == 1 ? domains.getFirst() : null;
    }

    private static NodeTopology describe(Machine machine, NodeTopology.Membership fabric) {
        Processors processors = machine.processors();
        List<NodeTopology.Socket> sockets = new ArrayList<>();
        for (CpuSet cpus : processors.sockets()) {
            sockets.add(new NodeTopology.Socket(
                    sockets.size(), processors.coresWithin(cpus).size(), cpus.toString(), processors.numaOf(cpus)));
        }
        return new NodeTopology(
                sockets,
                machine.gpus().stream()
                        .map(gpu -> device(machine, gpu.uuid().text(), gpu.pci()))
                        .toList(),
                machine.nics().stream()
                        .map(nic -> device(machine, nic.name(), nic.pci()))
                        .toList(),
                links(machine),
                fabric.nvlinkDomain() == null && fabric.adapters().isEmpty() ? null : fabric);
    }

    private static NodeTopology.Device device(Machine machine, String id, PciAddress pci) {
        Processors processors = machine.processors();
        CpuSet near = machine.locationOf(pci).near();
        CpuSet all = processors.sockets().stream().reduce(CpuSet.EMPTY, CpuSet::union);
        List<Integer> sockets = IntStream.range(0, processors.sockets().size())
                .filter(socket -> processors.sockets().get(socket).intersects(near))
                .boxed()
                .toList();
        List<Integer> numa = processors.numaOf(near);
        return new NodeTopology.Device(
                id,
                pci.toString(),
                sockets.size() == 1 ? sockets.getFirst() : null,
                numa.size() == 1 ? numa.getFirst() : null,
                all.isEmpty() ? null : near.intersection(all).toString());
    }

    private static List<NodeTopology.Link> links(Machine machine) {
        Map<PciAddress, GpuDevice> cards = new LinkedHashMap<>();
        machine.gpus().forEach(gpu -> cards.putIfAbsent(gpu.pci().card(), gpu));
        List<NodeTopology.Link> links = new ArrayList<>();
        List<GpuDevice> earlier = new ArrayList<>();
        for (GpuDevice gpu : cards.values()) {
            String id = gpu.uuid().text();
            String kind = gpu.vendor() == Vendor.AMD ? "xgmi" : "nvlink";
            add(links, id, "nvswitch", kind, speed(machine, gpu, null));
            for (GpuDevice other : earlier) {
                long speed = Math.max(
                        speed(machine, gpu, other.pci().card()),
                        speed(machine, other, gpu.pci().card()));
                add(links, other.uuid().text(), id, kind, speed);
            }
            for (Nic nic : machine.nics()) {
                if (machine.locationOf(gpu.pci()).sharedBridges(machine.locationOf(nic.pci())) > 1) {
                    links.add(new NodeTopology.Link(id, nic.name(), "pcie-switch", null));
                }
            }
            earlier.add(gpu);
        }
        return links;
    }

    private static long speed(Machine machine, GpuDevice from, @Nullable PciAddress to) {
        return machine.links().stream()
                .filter(link -> link.from().equals(from.pci().card()) && Objects.equals(link.to(), to))
                .mapToLong(GpuLink::megabytesPerSecond)
                .sum();
    }

    private static void add(List<NodeTopology.Link> links, String from, String to, String kind, long megabytes) {
        if (megabytes > 0) {
            links.add(new NodeTopology.Link(from, to, kind, megabytes / 1000.0));
        }
    }
}
