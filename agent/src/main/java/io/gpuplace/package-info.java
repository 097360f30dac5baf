/** The library: {@link io.gpuplace.GpuPlace#assign()} puts each rank of a Java MPI program on its own GPU. This package and {@code io.gpuplace.api} are the public interface; all others are internal. */
@NullMarked
package io.gpuplace;

import org.jspecify.annotations.NullMarked;
