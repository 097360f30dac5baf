/** The commands that are clients of the coordinator. */
@NullMarked
package io.gpuplace.cli.client;

import org.jspecify.annotations.NullMarked;
