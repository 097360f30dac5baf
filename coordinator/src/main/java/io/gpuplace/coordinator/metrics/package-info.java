/** What Prometheus scrapes. */
@NullMarked
package io.gpuplace.coordinator.metrics;

import org.jspecify.annotations.NullMarked;
