/** The network between the nodes, and how each job's ranks lie on it. */
@NullMarked
package io.gpuplace.coordinator.fabric;

import org.jspecify.annotations.NullMarked;
