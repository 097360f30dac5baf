package io.gpuplace.monitor.rules;

import io.gpuplace.api.Finding;
import io.gpuplace.api.GpuReading;
import io.gpuplace.machine.GpuDevice;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the hardware rules need to know of one GPU.
 *
 * @param reading its last successful reading
 * @param failure why it can't be read now; null if it can
 * @param xids the hardware Xids since its last reset or uncordon
 * @param slowdownSamples how many samples in a row have shown a hardware slowdown
 */
public record GpuFacts(
        GpuDevice gpu,
        GpuReading reading,
        @Nullable String failure,
        List<Integer> xids,
        int slowdownSamples,
        Links links) {
    /**
     * Its links, now and at their best.
     *
     * @param pcie as last seen while it was not saving power; null if it has not been seen so
     * @param bestLanes the most that it has had in this slot; 0 if unknown, as for the next
     * @param maxNvLinks the most that it has had active in this boot
     * @param switched whether any of its NVLinks goes to a switch
     */
    public record Links(
            GpuReading.@Nullable Pcie pcie, int bestLanes, int bestGeneration, int maxNvLinks, boolean switched) {}

    /** @param predicate completes "GPU 2 (...) " */
    Finding critical(String code, String predicate) {
        return gpu.finding(code, Finding.CRITICAL, predicate);
    }

    Finding warning(String code, String predicate) {
        return gpu.finding(code, Finding.WARNING, predicate);
    }
}
