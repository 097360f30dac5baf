/** Places the ranks of an MPI job from within: allgather, sort, split, plan, bind and report. */
@NullMarked
package io.gpuplace.assign;

import org.jspecify.annotations.NullMarked;
