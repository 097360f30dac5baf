/** The service that keeps and serves the map: its command line, its start, and its background work. */
@NullMarked
package io.gpuplace.coordinator;

import org.jspecify.annotations.NullMarked;
