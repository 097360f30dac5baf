/** AMD's GPUs, from the files of the amdgpu driver in sysfs. */
@NullMarked
package io.gpuplace.gpu.amd;

import org.jspecify.annotations.NullMarked;
