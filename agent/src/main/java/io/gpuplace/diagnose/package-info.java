/** Watches a job on this node, and gathers the evidence from which the judge says whom it waits for. */
@NullMarked
package io.gpuplace.diagnose;

import org.jspecify.annotations.NullMarked;
