/** Pure rules from what the resident agent has read to findings, and the log in which findings are raised and cleared. */
@NullMarked
package io.gpuplace.health;

import org.jspecify.annotations.NullMarked;
