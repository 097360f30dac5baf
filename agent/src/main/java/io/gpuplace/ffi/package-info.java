/** Calls into C libraries. */
@NullMarked
package io.gpuplace.ffi;

import org.jspecify.annotations.NullMarked;
