/** What jobs did with their GPUs: the report of one, and the totals of many. */
@NullMarked
package io.gpuplace.coordinator.report;

import org.jspecify.annotations.NullMarked;
