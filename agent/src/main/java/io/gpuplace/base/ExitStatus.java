package io.gpuplace.base;

/** The command's exit statuses. Scripts rely on the numbers. */
public enum ExitStatus {
    DONE(0),
    FAILED(1),
    BAD_INPUT(2),
    UNPLACEABLE(3),
    MISSING(4);

    private final int code;

    ExitStatus(int code) {
        this.code = code;
    }

    /** @throws IllegalArgumentException if no status has that number */
    public static ExitStatus of(int code) {
        for (ExitStatus status : values()) {
            if (status.code == code) {
                return status;
            }
        }
        throw new IllegalArgumentException("no exit status " + code);
    }

    public int code() {
        return code;
    }
}
