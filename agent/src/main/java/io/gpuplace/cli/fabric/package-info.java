/** The command that orders nodes along the fabric. */
@NullMarked
package io.gpuplace.cli.fabric;

import org.jspecify.annotations.NullMarked;
