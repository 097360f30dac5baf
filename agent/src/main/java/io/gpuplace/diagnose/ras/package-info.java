/** Asks NCCL's RAS service how many collectives each rank has launched. */
@NullMarked
package io.gpuplace.diagnose.ras;

import org.jspecify.annotations.NullMarked;
