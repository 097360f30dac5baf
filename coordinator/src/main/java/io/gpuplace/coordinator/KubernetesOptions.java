package io.gpuplace.coordinator;

import io.gpuplace.api.internal.ServiceAccount;
import io.gpuplace.coordinator.kubernetes.NodeMarking;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that have the coordinator tell Kubernetes of its nodes' health. */
final class KubernetesOptions {
    @Option(
            names = "--kubernetes-health",
            paramLabel = "condition|taint",
            description = "In a pod: give each node a condition for its GPUs' health, or a taint too.")
    private @Nullable String kubernetesHealth;

    @Option(names = "--max-tainted", paramLabel = "PERCENT", description = "How many nodes to taint as unhealthy (25).")
    private int maxTainted = 25;

    /** Null to tell it nothing. */
    @Nullable
    NodeMarking marking(Map<String, String> environment) {
        if (kubernetesHealth == null) {
            return null;
        }
        if (!List.of("condition", "taint").contains(kubernetesHealth)) {
            throw new IllegalArgumentException(
                    "--kubernetes-health must be condition or taint, not " + kubernetesHealth);
        }
        if (maxTainted < 1 || maxTainted > 100) {
            throw new IllegalArgumentException("--max-tainted must be from 1 to 100, not " + maxTainted);
        }
        ServiceAccount account = ServiceAccount.ofThisPod(environment)
                .orElseThrow(
                        () -> new IllegalArgumentException(
                                "--kubernetes-health needs a pod with a service account's token. Set nodeHealth.enabled in the chart."));
        return new NodeMarking(account, kubernetesHealth.equals("taint"), maxTainted);
    }
}
