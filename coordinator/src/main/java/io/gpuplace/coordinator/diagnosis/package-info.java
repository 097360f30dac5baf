/** Joins what agents saw of a hung or slow job: for {@code gpuplace why}, and for the finding {@code job-stalled}. */
@NullMarked
package io.gpuplace.coordinator.diagnosis;

import org.jspecify.annotations.NullMarked;
