package io.gpuplace.coordinator.store;

import java.sql.SQLException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The database cannot be used now. The message is fit for users, and holds no secret. */
public final class DatabaseException extends RuntimeException {
    private static final long serialVersionUID = 1;

    DatabaseException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }

    /** The driver's innermost error among the causes of a failure; null if the database had no part in it. */
    public static @Nullable SQLException driverErrorIn(Throwable failure) {
        SQLException innermost = null;
        for (Throwable next = failure; next != null; next = next.getCause()) {
            if (next instanceof SQLException error) {
                innermost = error;
            }
        }
        return innermost;
    }

    public static DatabaseException of(String context, Throwable failure) {
        Throwable cause = Objects.requireNonNullElse(driverErrorIn(failure), failure);
        return new DatabaseException(
                context + ": "
                        + String.valueOf(cause.getMessage()).lines().findFirst().orElse(""),
                failure);
    }
}
