package io.gpuplace.coordinator.node;

import io.gpuplace.api.GpuReading;
import io.gpuplace.api.Memory;
import io.gpuplace.api.NicReading;
import io.gpuplace.api.NodeReport;
import io.gpuplace.api.internal.Readings;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The numbers of a node's report that scrapes and look-ups need, in arrays. */
final class MetricValues {
    private static final int UNKNOWN = -1;
    private static final int PER_RANK = 3;

    private final double[] gpus;
    private final double[] ports;
    private final long[] ranks;

    MetricValues(NodeReport report) {
        gpus = new double[report.gpus().size() * GpuMetric.ALL.size()];
        int next = 0;
        for (GpuReading gpu : report.gpus()) {
            for (GpuMetric metric : GpuMetric.ALL) {
                gpus[next++] = metric.of(gpu);
            }
        }
        ports = new double[report.nics().size() * NicMetric.ALL.size()];
        next = 0;
        for (NicReading port : report.nics()) {
            for (NicMetric metric : NicMetric.ALL) {
                ports[next++] = metric.of(port);
            }
        }
        ranks = memoryOf(Readings.of(report, 0).ranks());
    }

    /** The earlier values, with readings that fit them in place of all that readings bring. */
    MetricValues(MetricValues earlier, Readings readings) {
        ranks = memoryOf(readings.ranks());
        gpus = earlier.gpus.clone();
        for (int i = 0; i < readings.gpus().size(); i++) {
            Readings.OfGpu gpu = readings.gpus().get(i);
            gpus[slot(i, GpuMetric.MEMORY_USED)] = orNaN(gpu.usedBytes());
            gpus[slot(i, GpuMetric.UTILIZATION)] = orNaN(gpu.utilizationPercent()) / 100;
            gpus[slot(i, GpuMetric.TEMPERATURE)] = orNaN(gpu.temperatureCelsius());
            gpus[slot(i, GpuMetric.POWER)] = orNaN(gpu.powerWatts());
            gpus[slot(i, GpuMetric.ECC_CORRECTED)] = orNaN(gpu.eccCorrected());
        }
        ports = earlier.ports.clone();
        for (int i = 0; i < readings.nics().size(); i++) {
            ports[slot(i, NicMetric.LINK_DOWNS)] = orNaN(readings.nics().get(i).linkDowns());
            ports[slot(i, NicMetric.ERRORS)] = orNaN(readings.nics().get(i).errors());
        }
    }

    boolean fits(Readings readings) {
        return readings.gpus().size() * GpuMetric.ALL.size() == gpus.length
                && readings.ranks().size() * PER_RANK == ranks.length
                && readings.nics().size() * NicMetric.ALL.size() == ports.length;
    }

    double value(int gpu, GpuMetric metric) {
        return gpus[slot(gpu, metric)];
    }

    double value(int port, NicMetric metric) {
        return ports[slot(port, metric)];
    }

    @Nullable
    Memory gpuMemory(int gpu) {
        double used = value(gpu, GpuMetric.MEMORY_USED);
        double total = value(gpu, GpuMetric.MEMORY_TOTAL);
        return memory(
                Double.isNaN(used) ? UNKNOWN : (long) used, Double.isNaN(total) ? UNKNOWN : (long) total, UNKNOWN);
    }

    /** The memory of the rank at this place in the readings. */
    @Nullable
    Memory rankMemory(int place) {
        int first = place * PER_RANK;
        return memory(ranks[first], ranks[first + 1], ranks[first + 2]);
    }

    long bytes() {
        return 8L * (gpus.length + ports.length + ranks.length);
    }

    private static long[] memoryOf(List<Readings.OfRank> ranks) {
        long[] bytes = new long[ranks.size() * PER_RANK];
        int next = 0;
        for (Readings.OfRank rank : ranks) {
            bytes[next++] = orUnknown(rank.usedBytes());
            bytes[next++] = orUnknown(rank.totalBytes());
            bytes[next++] = orUnknown(rank.peakBytes());
        }
        return bytes;
    }

    @SuppressWarnings("EnumOrdinal") // The array never leaves this process.
    private static int slot(int gpu, GpuMetric metric) {
        return gpu * GpuMetric.ALL.size() + metric.ordinal();
    }

    @SuppressWarnings("EnumOrdinal") // The array never leaves this process.
    private static int slot(int port, NicMetric metric) {
        return port * NicMetric.ALL.size() + metric.ordinal();
    }

    private static double orNaN(@Nullable Number value) {
        return value == null ? Double.NaN : value.doubleValue();
    }

    private static long orUnknown(@Nullable Long bytes) {
        return bytes == null ? UNKNOWN : bytes;
    }

    private static @Nullable Memory memory(long used, long total, long peak) {
        return used < 0 && total < 0 && peak < 0
                ? null
                : new Memory(used < 0 ? null : used, total < 0 ? null : total, peak < 0 ? null : peak);
    }
}
