/** Jobs: merging the parts that senders bring, and serving the whole. */
@NullMarked
package io.gpuplace.coordinator.job;

import org.jspecify.annotations.NullMarked;
