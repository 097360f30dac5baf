/** Says from the evidence whether a job moves, and whom it waits for. It reads no clock, file or process. */
@NullMarked
package io.gpuplace.api.internal.judge;

import org.jspecify.annotations.NullMarked;
