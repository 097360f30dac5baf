/** Who may do what: tokens where there is a secret, and loopback alone where there is none. */
@NullMarked
package io.gpuplace.coordinator.security;

import org.jspecify.annotations.NullMarked;
