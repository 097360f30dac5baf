/** One GPU: who is on it, who was, and its cordon. */
@NullMarked
package io.gpuplace.coordinator.gpu;

import org.jspecify.annotations.NullMarked;
