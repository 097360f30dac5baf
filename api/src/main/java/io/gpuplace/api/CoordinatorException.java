package io.gpuplace.api;

import org.jspecify.annotations.Nullable;

/** The coordinator could not be reached, or refused. The message is one line, fit to show to a user. */
public final class CoordinatorException extends Exception {
    private static final long serialVersionUID = 1;

    private final int status;

    CoordinatorException(String message, int status, @Nullable Throwable cause) {
        super(message.replaceAll("\\p{Cc}+", " "), cause);
        this.status = status;
    }

    /** The HTTP status, or 0 if no usable answer came. */
    public int status() {
        return status;
    }

    /** Whether the same request may succeed later. */
    public boolean isTransient() {
        return status == 0 || status == 408 || status == 429 || status >= 500;
    }
}
