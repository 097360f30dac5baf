/** The command that runs the resident agent. */
@NullMarked
package io.gpuplace.cli.resident;

import org.jspecify.annotations.NullMarked;
