/** The tree that a fabric makes, and the ordering of nodes along it: pure functions, for the agent and the coordinator. */
@NullMarked
package io.gpuplace.api.internal.fabric;

import org.jspecify.annotations.NullMarked;
