/** Who a process is: its rank, local rank and job, read from the variables that its launcher set. */
@NullMarked
package io.gpuplace.launcher;

import org.jspecify.annotations.NullMarked;
