/** The database: opening it, writing to it in order, and following what other replicas wrote. */
@NullMarked
package io.gpuplace.coordinator.store;

import org.jspecify.annotations.NullMarked;
