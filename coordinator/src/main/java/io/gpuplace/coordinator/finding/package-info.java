/** The history of findings: those of jobs, and those of nodes and GPUs. */
@NullMarked
package io.gpuplace.coordinator.finding;

import org.jspecify.annotations.NullMarked;
