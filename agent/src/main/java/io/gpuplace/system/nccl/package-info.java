/** NVIDIA's collective library, called through its C interface. */
@NullMarked
package io.gpuplace.system.nccl;

import org.jspecify.annotations.NullMarked;
