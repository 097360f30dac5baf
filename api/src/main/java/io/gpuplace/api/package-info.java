/** The documents that agents, the coordinator and its clients exchange. An unknown value is null, never zero. */
@NullMarked
package io.gpuplace.api;

import org.jspecify.annotations.NullMarked;
