package io.gpuplace.coordinator.security;

import io.gpuplace.api.Finding;
import io.gpuplace.coordinator.http.ProblemException;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Whose jobs a request may see. A route that reads takes one as an argument, or is marked {@link NoJobDetails}; any other
 * is closed to users under {@code --private-jobs}.
 *
 * @param onlyUser null if it may see everyone's
 */
public record Viewer(@Nullable String onlyUser) {
    public static final Viewer ALL = new Viewer(null);

    /** The findings whose messages never name a job or a user. A code that is not listed is taken to. */
    private static final Set<String> IMPERSONAL = Set.of(
            "gpu-missing",
            "xid-hardware",
            "remap-failed",
            "remap-pending",
            "ecc-uncorrected",
            "thermal-slowdown",
            "power-brake",
            "pcie-narrow",
            "nvlink-down",
            "pcie-slow",
            "fabric-unregistered",
            "fabric-failed",
            "fabric-degraded",
            "reset-required",
            "memory-unrepairable",
            "pages-retired",
            "retirement-pending",
            "repair-pending",
            "sram-threshold",
            "hardware-slowdown",
            "memory-nearly-full",
            "nic-down",
            "nic-errors",
            "nic-flapping",
            "nic-slow",
            "driver-missing",
            "jobs-unknown",
            "collector-failed",
            "pids-foreign",
            "processes-unreadable",
            "jobs-unrecorded",
            "node-silent",
            "node-name-clash",
            "gpu-cordoned",
            "gpu-on-several-nodes");

    private static final String WITHHELD = "The details may name a job, and jobs are private here.";

    /** How an agent names a rank of another job that is on the same GPU. */
    private static final Pattern NEIGHBOUR = Pattern.compile(" of job '.*?'(?=[,.]| and )");

    public boolean seesAll() {
        return onlyUser == null;
    }

    /** A job whose user is unknown is nobody's own. */
    public boolean sees(@Nullable String owner) {
        return onlyUser == null || onlyUser.equals(owner);
    }

    /** The user to narrow a list to, given the one that the request asks for. Asking for another's is refused. */
    public @Nullable String userFilter(@Nullable String asked) {
        if (asked != null && !sees(asked)) {
            throw ProblemException.at(
                    403, "user", "jobs are private here, and this token reads only those of " + onlyUser);
        }
        return onlyUser == null ? asked : onlyUser;
    }

    /** The same answer whether the job is another's or does not exist. */
    public ProblemException noSuchJob(String job) {
        return ProblemException.notFound(
                seesAll()
                        ? "there is no job " + job
                        : "the user " + onlyUser + " has no job " + job + ", and others' jobs are private");
    }

    /** Findings as shown with a node, a GPU or the cluster, where they may be about anyone's job. */
    public List<Finding> findings(List<Finding> findings) {
        return seesAll() ? findings : findings.stream().map(this::finding).toList();
    }

    /** See {@link #findings}. */
    public Finding finding(Finding finding) {
        return seesAll() || IMPERSONAL.contains(finding.code()) || isNodesNicFault(finding)
                ? finding
                : withMessage(finding, WITHHELD).onRank(null);
    }

    /** A finding of a job that the viewer sees, without the names of the jobs that it met on a GPU. */
    public Finding ownFinding(Finding finding) {
        if (seesAll()) {
            return finding;
        }
        return withMessage(
                finding,
                finding.code().equals("gpu-busy")
                        ? "The GPU was in use when the job was placed on it. " + WITHHELD
                        : NEIGHBOUR.matcher(finding.message()).replaceAll(" of another job"));
    }

    /** A job has findings of the same codes, for its ranks. */
    private static boolean isNodesNicFault(Finding finding) {
        return finding.code().startsWith("nic-") && finding.message().startsWith("The NIC ") && finding.rank() == null;
    }

    private static Finding withMessage(Finding finding, String message) {
        return Finding.of(finding.code(), finding.severity(), message)
                .onNode(finding.node())
                .onGpu(finding.gpu())
                .onRank(finding.rank())
                .during(finding.raisedAt(), finding.clearedAt());
    }
}
