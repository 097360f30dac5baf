/** Benchmarks of the pure parts of placement. */
@NullMarked
package io.gpuplace.benchmarks;

import org.jspecify.annotations.NullMarked;
