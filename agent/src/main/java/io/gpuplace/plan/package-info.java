/** The planner: a pure function from a machine and a request to a placement, which every command calls. */
@NullMarked
package io.gpuplace.plan;

import org.jspecify.annotations.NullMarked;
