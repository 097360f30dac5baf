package io.gpuplace.monitor.collect;

import io.gpuplace.api.Finding;
import io.gpuplace.api.internal.HardwareFindings;
import io.gpuplace.monitor.rules.NicRules;
import io.gpuplace.monitor.rules.PendingFinding;
import io.gpuplace.system.gpu.GpuSample;
import java.util.ArrayList;
import java.util.List;

/** The hardware faults that bear on a rank. None of them names a job, so they may be shown with any. */
public final class GpuFaults {
    private GpuFaults() {}

    /** Those of the sample's GPUs, and for each GPU those of the NICs that are nearest to it. */
    public static List<Finding> of(Sample sample) {
        List<Finding> faults = new ArrayList<>(sample.findings.stream()
                .map(PendingFinding::finding)
                .filter(finding -> finding.gpu() != null && HardwareFindings.makesUnwell(finding))
                .toList());
        for (NicRules.Fault fault : sample.nicFaults) {
            String message = "the nearest NIC, " + fault.port().label() + ", " + fault.predicate() + ".";
            sample.driver.devices().stream()
                    .map(GpuSample::gpu)
                    .filter(gpu -> fault.port().nearGpus().contains(gpu.pci().card()))
                    .forEach(gpu -> faults.add(Finding.of(fault.code(), fault.severity(), message)
                            .onGpu(gpu.uuid().text())));
        }
        return faults;
    }
}
