/** What a process may use: the GPUs that its variables and its scheduler leave it, and the CPUs. */
@NullMarked
package io.gpuplace.grant;

import org.jspecify.annotations.NullMarked;
