/** What the service says of itself. */
@NullMarked
package io.gpuplace.coordinator.web;

import org.jspecify.annotations.NullMarked;
