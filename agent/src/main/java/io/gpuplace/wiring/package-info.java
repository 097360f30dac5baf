/** Chooses the adapters that the settings and this machine call for, for the command and the library alike. */
@NullMarked
package io.gpuplace.wiring;

import org.jspecify.annotations.NullMarked;
