package io.gpuplace.api.internal.judge;

import io.gpuplace.api.Diagnosis;
import io.gpuplace.api.Diagnosis.Suspect;
import io.gpuplace.api.Finding;
import io.gpuplace.api.internal.evidence.Evidence;
import io.gpuplace.api.internal.evidence.NcclCounts;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Words a diagnosis as the finding {@code job-stalled}. */
public final class StallFinding {
    public static final String CODE = "job-stalled";

    private static final int MAX_SUSPECTS = 4;
    private static final int MAX_LENGTH = 2000;

    private StallFinding() {}

    /** For a job whose GPUs have stood still. Empty unless its ranks wait: a warning if it is hung, and else only a note. */
    public static Optional<Finding> of(String job, Evidence evidence, Diagnosis diagnosis) {
        boolean hung = diagnosis.verdict().equals(Diagnosis.HUNG);
        NcclCounts counts = evidence.nccl();
        boolean moves = counts != null && counts.advanced();
        if (moves || !(hung || diagnosis.verdict().equals(Diagnosis.SLOW))) {
            return Optional.empty();
        }
        StringBuilder message = new StringBuilder("Job " + job + ": " + diagnosis.summary());
        diagnosis.suspects().stream()
                .limit(MAX_SUSPECTS)
                .forEach(suspect -> message.append(' ').append(sentence(suspect)));
        message.setLength(Math.min(message.length(), MAX_LENGTH));
        if (diagnosis.advice().contains(Blame.Cause.OUTSIDE_MPI.advice())) {
            message.append(" The others may be computing, which only stacks can tell from waiting in MPI.");
        }
        message.append(" 'gpuplace why ").append(job).append("' shows the evidence.");
        Finding finding = Finding.of(CODE, hung ? Finding.WARNING : Finding.INFO, message.toString());
        // It names no GPU, whose history would then show the job's fault as its own.
        return Optional.of(diagnosis.suspects().stream()
                .findFirst()
                .map(first -> finding.onNode(first.node()).onRank(first.rank()))
                .orElse(finding));
    }

    /** Like "Rank 2 (n1, GPU 2, pid 1704) is asleep." */
    public static String sentence(Suspect suspect) {
        List<String> where = new ArrayList<>();
        if (suspect.node() != null) {
            where.add(suspect.node());
        }
        if (suspect.gpuIndex() != null) {
            where.add("GPU " + suspect.gpuIndex());
        }
        if (suspect.pid() != null) {
            where.add("pid " + suspect.pid());
        }
        return "Rank " + suspect.rank() + (where.isEmpty() ? " " : " (" + String.join(", ", where) + ") ")
                + suspect.reason() + ".";
    }
}
