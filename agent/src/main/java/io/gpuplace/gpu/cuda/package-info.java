/** CUDA's driver API, through JCuda. */
@NullMarked
package io.gpuplace.gpu.cuda;

import org.jspecify.annotations.NullMarked;
