/** What all routes share: reading and checking requests within a memory budget, and writing replies and problems. */
@NullMarked
package io.gpuplace.coordinator.http;

import org.jspecify.annotations.NullMarked;
