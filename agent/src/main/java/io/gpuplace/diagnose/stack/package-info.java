/** Takes the ranks' stacks with py-spy or eu-stack. */
@NullMarked
package io.gpuplace.diagnose.stack;

import org.jspecify.annotations.NullMarked;
