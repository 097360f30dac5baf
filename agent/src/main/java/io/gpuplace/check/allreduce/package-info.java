/** The allreduce check: a node-aware float sum beside the library's. */
@NullMarked
package io.gpuplace.check.allreduce;

import org.jspecify.annotations.NullMarked;
