/** The command line: parsing and printing. */
@NullMarked
package io.gpuplace.cli;

import org.jspecify.annotations.NullMarked;
