/** The readers of the files in which sites describe the network between their nodes. */
@NullMarked
package io.gpuplace.fabric;

import org.jspecify.annotations.NullMarked;
