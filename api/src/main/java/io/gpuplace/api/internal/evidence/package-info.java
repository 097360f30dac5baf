/** What was seen of a job: plain values, keyed by job rank, that can be written as JSON. */
@NullMarked
package io.gpuplace.api.internal.evidence;

import org.jspecify.annotations.NullMarked;
