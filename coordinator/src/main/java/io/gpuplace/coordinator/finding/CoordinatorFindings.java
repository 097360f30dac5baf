package io.gpuplace.coordinator.finding;

import io.gpuplace.api.CheckResult;
import io.gpuplace.api.Cordon;
import io.gpuplace.api.Finding;
import java.time.Instant;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Every finding that the coordinator raises itself. All others come from agents and jobs. */
public final class CoordinatorFindings {
    private CoordinatorFindings() {}

    public static Finding nodeSilent(String node, Instant lastReport) {
        String message =
                "No report since " + lastReport + ". See whether the node is up and 'gpuplace agent' runs there.";
        return Finding.warning("node-silent", message).onNode(node);
    }

    public static Finding nodeNameClash(String name, String alias) {
        String message = "Two machines report as " + name + "; this one is shown as " + alias
                + ". Give each its own --node-name.";
        return Finding.warning("node-name-clash", message).onNode(alias);
    }

    public static Finding gpuOnSeveralNodes(String gpu, List<String> nodes) {
        String message = "Reported by " + String.join(" and ", nodes.subList(0, 2))
                + ", and so counted more than once. Run one agent on each machine.";
        return Finding.info("gpu-on-several-nodes", message).onGpu(gpu);
    }

    public static Finding gpuCordoned(Cordon cordon) {
        String said = Stream.concat(cordon.earlier().stream(), Stream.of(cordon))
                .map(one ->
                        (one.by() == null ? "" : " by " + one.by()) + (one.reason() == null ? "" : ": " + one.reason()))
                .filter(text -> !text.isEmpty())
                .collect(Collectors.joining("; again"));
        return Finding.info("gpu-cordoned", "Cordoned" + said + ". 'gpuplace uncordon' lets ranks on it again.")
                .onGpu(cordon.uuid())
                .during(cordon.at(), null);
    }

    /** Each check has a code of its own, so that passing one leaves the others open. */
    public static Finding checkFailed(String check, String jobId, CheckResult.Verdict verdict) {
        String evidence = verdict.message() == null ? "" : " (" + verdict.message() + ")";
        String message = "Failed the " + check + " check in job " + jobId + evidence + ". Run 'gpuplace check " + check
                + "' on it again, or cordon it.";
        return Finding.of("check-failed-" + check, Finding.CRITICAL, message)
                .onNode(verdict.node())
                .onGpu(verdict.uuid())
                .onRank(verdict.rank());
    }
}
