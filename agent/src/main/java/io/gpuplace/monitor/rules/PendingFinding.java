package io.gpuplace.monitor.rules;

import io.gpuplace.api.Finding;
import java.time.Duration;

/**
 * A finding that a rule sees in one sample, before {@link FindingTracker} raises it.
 *
 * @param finding its message stays the same while its cause does, since each change costs the coordinator a commit
 * @param delay how long the rule must go on seeing it before it is raised
 * @param subject tells apart findings of one code that have no GPU or rank to do that, such as those of two NICs
 */
public record PendingFinding(Finding finding, Duration delay, String subject) {
    public PendingFinding(Finding finding, Duration delay) {
        this(finding, delay, "");
    }

    public static PendingFinding immediate(Finding finding) {
        return new PendingFinding(finding, Duration.ZERO);
    }
}
