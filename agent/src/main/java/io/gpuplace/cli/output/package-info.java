/** What the commands print for people. */
@NullMarked
package io.gpuplace.cli.output;

import org.jspecify.annotations.NullMarked;
