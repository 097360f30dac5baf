/** The memory check: patterns over most of each GPU's memory, and the speed of its copies. */
@NullMarked
package io.gpuplace.check.memory;

import org.jspecify.annotations.NullMarked;
