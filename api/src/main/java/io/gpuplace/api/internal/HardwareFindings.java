package io.gpuplace.api.internal;

import io.gpuplace.api.Finding;
import java.util.Set;

/** A fault belongs to hardware or to a job, and only hardware makes a GPU or a node unwell. */
public final class HardwareFindings {
    /** What a node reports of its users' doings and of its agent. A code that is not here is the hardware's. */
    private static final Set<String> OTHERS = Set.of(
            "leftover-memory",
            "jobs-unknown",
            "state-unwritable",
            "collector-failed",
            "pods-unreadable",
            "node-name-clash");

    private HardwareFindings() {}

    /** @param finding of a node or a GPU, and not of a job */
    public static boolean makesUnwell(Finding finding) {
        return !finding.severity().equals(Finding.INFO) && !OTHERS.contains(finding.code());
    }
}
