/** The MapReduce check: a word count on the GPUs, held to a plain one in Java. */
@NullMarked
package io.gpuplace.check.mapreduce;

import org.jspecify.annotations.NullMarked;
