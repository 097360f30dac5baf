/** What every other package needs: refusals, exit statuses and plain text. */
@NullMarked
package io.gpuplace.base;

import org.jspecify.annotations.NullMarked;
