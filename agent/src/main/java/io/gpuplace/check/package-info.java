/** What the workloads of {@code gpuplace check} share: their ranks, their transport, and how results are judged. */
@NullMarked
package io.gpuplace.check;

import org.jspecify.annotations.NullMarked;
