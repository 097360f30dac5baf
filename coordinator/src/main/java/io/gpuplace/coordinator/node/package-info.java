/** Nodes: taking their reports, keeping the last of each in memory, and noticing silence. */
@NullMarked
package io.gpuplace.coordinator.node;

import org.jspecify.annotations.NullMarked;
