package io.gpuplace.coordinator.condition;

import io.gpuplace.api.Cordon;
import io.gpuplace.api.Finding;
import io.gpuplace.coordinator.finding.CoordinatorFindings;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A GPU's cordon and failed checks.
 *
 * @param failures by the name of the check
 * @param failedBy the user whose token sent a failure, by the name of the check
 * @param removed whether the node that had the card no longer lists it. Nothing then counts against it until one does.
 */
public record GpuCondition(
        long revision,
        @Nullable Cordon cordon,
        @Nullable Instant uncordonedAt,
        Map<String, Finding> failures,
        Map<String, String> failedBy,
        boolean removed) {
    static final GpuCondition NONE = new GpuCondition(0, null, null, Map.of(), Map.of(), false);

    public GpuCondition {
        // A row from 0.1.0 has none.
        failedBy = Objects.requireNonNullElse(failedBy, Map.of());
    }

    /** All that is open against the GPU. */
    public List<Finding> findings() {
        if (removed) {
            return List.of();
        }
        List<Finding> findings = new ArrayList<>(failures.values());
        if (cordon != null) {
            findings.add(CoordinatorFindings.gpuCordoned(cordon));
        }
        return findings;
    }

    /** The failed checks that keep ranks off the GPU. A user's word doesn't. */
    public Stream<String> barringChecks() {
        return failures.keySet().stream().filter(check -> !failedBy.containsKey(check));
    }
}
