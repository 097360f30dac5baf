package io.gpuplace.gpu;

import io.gpuplace.api.GpuReading;
import io.gpuplace.topology.Gpu;
import java.util.List;

/**
 * One reading of a GPU or a MIG slice.
 *
 * @param accounted whether the processes are all that can hold its memory; not so where the driver doesn't list them,
 *     where it drives a screen, or where the memory is counted for several devices together
 */
public record GpuSample(Gpu gpu, GpuReading reading, List<GpuProcess> processes, boolean accounted) {
    public GpuSample {
        processes = List.copyOf(processes);
    }

    /** A reading that so far only names the GPU. */
    public static GpuReading.Builder naming(Gpu gpu) {
        return GpuReading.builder(gpu.uuid().text())
                .index(gpu.index())
                .pci(gpu.pci().toString())
                .model(gpu.model());
    }
}
