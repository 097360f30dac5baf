/** The history of the hardware's faults, ranked. */
@NullMarked
package io.gpuplace.coordinator.fault;

import org.jspecify.annotations.NullMarked;
