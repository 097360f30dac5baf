/** The kubelet's list of who holds which device, and the API server's word on a pod. */
@NullMarked
package io.gpuplace.system.kubernetes;

import org.jspecify.annotations.NullMarked;
