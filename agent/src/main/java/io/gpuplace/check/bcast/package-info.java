/** The broadcast check: a pipelined chain through all ranks, and each of its hops alone. */
@NullMarked
package io.gpuplace.check.bcast;

import org.jspecify.annotations.NullMarked;
