/** This node as one process finds it, and the staking of a plan on it against other jobs. */
@NullMarked
package io.gpuplace.node;

import org.jspecify.annotations.NullMarked;
