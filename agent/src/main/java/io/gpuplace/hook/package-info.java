/** Slurm's prolog, task prolog and epilog. */
@NullMarked
package io.gpuplace.hook;

import org.jspecify.annotations.NullMarked;
