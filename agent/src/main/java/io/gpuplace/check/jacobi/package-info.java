/** The Jacobi check: a stencil solver split by rows, held to a run of one rank. */
@NullMarked
package io.gpuplace.check.jacobi;

import org.jspecify.annotations.NullMarked;
