/** Telling Kubernetes which nodes should take no new pods. */
@NullMarked
package io.gpuplace.coordinator.kubernetes;

import org.jspecify.annotations.NullMarked;
