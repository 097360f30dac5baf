package io.gpuplace.plan;

import io.gpuplace.api.Finding;
import java.util.List;

/** One node's placement: a slot for each grant that was given, in their order, and a finding for each compromise. */
public record Plan(List<Slot> slots, List<Finding> findings) {
    public Plan {
        slots = List.copyOf(slots);
        findings = List.copyOf(findings);
    }
}
