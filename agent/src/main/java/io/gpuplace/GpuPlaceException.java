package io.gpuplace;

/** The ranks could not be placed. The message says what, where and what to try. */
public final class GpuPlaceException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private final int exitStatus;

    GpuPlaceException(String message, int exitStatus) {
        super(message);
        this.exitStatus = exitStatus;
    }

    /** As the command would exit: 2 for bad input, 3 if the ranks can't be placed, 4 if a driver or MPI is missing. */
    public int exitStatus() {
        return exitStatus;
    }
}
