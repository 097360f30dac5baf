package io.gpuplace.coordinator.kubernetes;

import io.gpuplace.api.internal.ServiceAccount;

/**
 * How the nodes' health is passed on to Kubernetes.
 *
 * @param taints whether a node gets a taint besides its condition
 * @param maxTaintedPercent of the nodes, how many may be tainted as unhealthy
 */
public record NodeMarking(ServiceAccount account, boolean taints, int maxTaintedPercent) {}
