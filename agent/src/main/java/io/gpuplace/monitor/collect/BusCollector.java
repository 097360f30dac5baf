package io.gpuplace.monitor.collect;

import io.gpuplace.api.GpuReading;
import io.gpuplace.machine.GpuDevice;
import io.gpuplace.machine.PciAddress;
import io.gpuplace.monitor.rules.NodeFindings;
import io.gpuplace.system.gpu.GpuSample;
import io.gpuplace.system.linux.NvidiaBus;
import io.gpuplace.system.node.LocalNode;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Compares the driver's GPUs with the PCI bus, which still shows a card that has failed to start. */
public final class BusCollector implements Collector {
    private final LocalNode node;
    private final GpuRegistry gpus;
    private @Nullable NvidiaBus bus;

    public BusCollector(LocalNode node, GpuRegistry gpus) {
        this.node = node;
        this.gpus = gpus;
    }

    @Override
    public void collect(Sample sample) {
        // A card that the driver lists but can't read has no address, and a finding already.
        if (node.kernelRoot().isEmpty() || !sample.driver.isComplete()) {
            return;
        }
        if (bus == null) {
            bus = NvidiaBus.scan(node.kernelRoot().get());
        }
        List<PciAddress> missing =
                bus.missingFrom(gpus.devices().stream().map(GpuDevice::pci).collect(Collectors.toSet()));
        if (!missing.isEmpty()) {
            sample.raise(NodeFindings.gpusNotListed(missing));
        }
        // GPUs before Hopper don't register with the fabric manager. Their links just stay down without it.
        List<GpuReading> linked = sample.driver.devices().stream()
                .map(GpuSample::reading)
                .filter(gpu -> gpu.nvlinks() != null && gpu.nvlinkFabric() == null)
                .toList();
        if (bus.hasSwitch()
                && linked.size() > 1
                && linked.stream()
                        .allMatch(gpu -> Objects.requireNonNull(gpu.nvlinks()).active() == 0)) {
            sample.raise(NodeFindings.noNvLinkUp());
        }
    }
}
