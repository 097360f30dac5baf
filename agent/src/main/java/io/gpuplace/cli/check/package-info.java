/** The command that tests a placement. */
@NullMarked
package io.gpuplace.cli.check;

import org.jspecify.annotations.NullMarked;
