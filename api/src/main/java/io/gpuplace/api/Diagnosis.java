package io.gpuplace.api;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Whether a job moves, and whom it waits for: what {@code gpuplace why --json} prints.
 *
 * @param verdict one of the constants here
 * @param suspects the ranks that the others wait for, the likeliest first; none where the evidence names nobody
 * @param advice what to try
 * @param notes what could not be read, and why
 */
public record Diagnosis(
        String verdict,
        String summary,
        List<Suspect> suspects,
        List<String> evidence,
        List<String> advice,
        List<String> notes) {
    public static final String HUNG = "hung";

    /** Also of a job that waits for ranks which work, as on a checkpoint. */
    public static final String SLOW = "slow";

    public static final String PROGRESSING = "progressing";
    public static final String UNKNOWN = "unknown";

    public Diagnosis {
        suspects = Lists.copyOrEmpty(suspects);
        evidence = Lists.copyOrEmpty(evidence);
        advice = Lists.copyOrEmpty(advice);
        notes = Lists.copyOrEmpty(notes);
    }

    /**
     * A rank that others wait for.
     *
     * @param gpu a UUID
     * @param reason what follows "Rank 2" in a sentence
     */
    public record Suspect(
            int rank,
            @Nullable String node,
            @Nullable Integer pid,
            @Nullable String gpu,
            @Nullable Integer gpuIndex,
            String reason) {}
}
