/** Server-sent events. */
@NullMarked
package io.gpuplace.coordinator.event;

import org.jspecify.annotations.NullMarked;
