package io.gpuplace.plan;

import io.gpuplace.machine.GpuUuid;

/**
 * A reason to keep ranks off a GPU, or to give them another first.
 *
 * @param reason completes "GPU 2 ...", as in "is cordoned"
 */
public record GpuRestriction(GpuUuid gpu, Kind kind, String reason) {
    /** From the least objectionable to the most. */
    public enum Kind {
        /** A rank of this job that was placed earlier has it: it is used only by sharing. */
        SIBLING("gpu-shared"),
        /** It works, but has a hardware warning. */
        DEGRADED("gpu-degraded"),
        /** Much of its memory is in use, by nothing that is known to compute. */
        MEMORY_IN_USE("gpu-busy"),
        /** It computes, for a process that can't be seen. */
        AT_WORK("gpu-busy"),
        CORDONED("gpu-cordoned"),
        /** Another job has claimed it, or a process is computing on it. */
        TAKEN("gpu-busy"),
        /** It has failed a check, and only another check may use it. */
        FAILED("gpu-unhealthy"),
        UNHEALTHY("gpu-unhealthy");

        private final String code;

        Kind(String code) {
            this.code = code;
        }

        /** Whether ranks are kept off such a GPU even if there is no other, unless a scheduler granted it. */
        public boolean bars() {
            return compareTo(CORDONED) >= 0;
        }

        /** Whether it is barred for its own sake, and not for another job's. */
        public boolean isOutOfService() {
            return bars() && this != TAKEN;
        }

        /** Its place in the order, from 0. */
        @SuppressWarnings("EnumOrdinal") // The order is the meaning, and the number is never stored.
        int severity() {
            return ordinal();
        }

        /** The code of the finding that is raised when the GPU is used all the same. */
        String code() {
            return code;
        }
    }
}
