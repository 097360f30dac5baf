/** The health of the cluster, and of the service itself. */
@NullMarked
package io.gpuplace.coordinator.health;

import org.jspecify.annotations.NullMarked;
