package io.gpuplace.coordinator.node;

import io.gpuplace.api.GpuReading;
import io.gpuplace.api.Memory;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The numbers of a GPU's reading that are kept at hand, in the units of their Prometheus series. */
public enum GpuMetric {
    MEMORY_USED("memory_used_bytes", "Memory in use.", gpu -> part(gpu.memory(), Memory::usedBytes)),
    MEMORY_TOTAL("memory_total_bytes", "Memory fitted.", gpu -> part(gpu.memory(), Memory::totalBytes)),
    UTILIZATION(
            "utilization_ratio",
            "Share of the time in which a kernel ran.",
            gpu -> part(gpu.utilizationPercent(), percent -> percent / 100.0)),
    TEMPERATURE("temperature_celsius", "Temperature of the chip.", GpuReading::temperatureCelsius),
    POWER("power_watts", "Power drawn.", GpuReading::powerWatts),
    ECC_CORRECTED(
            "ecc_corrected_errors_total",
            "Corrected memory errors since the driver loaded.",
            gpu -> part(gpu.ecc(), GpuReading.Ecc::corrected)),
    ECC_UNCORRECTED(
            "ecc_uncorrected_errors_total",
            "Uncorrected memory errors since the driver loaded.",
            gpu -> part(gpu.ecc(), GpuReading.Ecc::uncorrected)),
    PCIE_WIDTH("pcie_lanes", "Width of the PCIe link.", gpu -> part(gpu.pcie(), GpuReading.Pcie::width)),
    NVLINKS("nvlinks_active", "NVLinks that are up.", gpu -> part(gpu.nvlinks(), GpuReading.NvLinks::active));

    public static final List<GpuMetric> ALL = List.of(values());

    private final String series;
    private final String help;

    @SuppressWarnings("ImmutableEnumChecker") // The readers have no state.
    private final Function<GpuReading, @Nullable Number> reader;

    GpuMetric(String name, String help, Function<GpuReading, @Nullable Number> reader) {
        this.series = "gpuplace_gpu_" + name;
        this.help = help;
        this.reader = reader;
    }

    public String series() {
        return series;
    }

    public String help() {
        return help;
    }

    /** NaN if unknown. */
    double of(GpuReading gpu) {
        Number value = reader.apply(gpu);
        return value == null ? Double.NaN : value.doubleValue();
    }

    private static <T> @Nullable Number part(@Nullable T group, Function<T, @Nullable Number> field) {
        return group == null ? null : field.apply(group);
    }
}
