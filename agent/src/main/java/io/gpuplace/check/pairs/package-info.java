/** Finds a slow or faulty node, or uplink, by testing nodes in pairs. */
@NullMarked
package io.gpuplace.check.pairs;

import org.jspecify.annotations.NullMarked;
