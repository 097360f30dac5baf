/** Folds the samples into a bounded summary for each rank, and for each GPU that a job holds. */
@NullMarked
package io.gpuplace.monitor.usage;

import org.jspecify.annotations.NullMarked;
