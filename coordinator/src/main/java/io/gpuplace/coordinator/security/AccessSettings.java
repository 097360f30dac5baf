package io.gpuplace.coordinator.security;

import io.gpuplace.api.Tokens;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Whether requests need tokens, and the secrets that sign them.
 *
 * @param previous a second secret whose tokens still count, while they are being replaced
 * @param insecure whether, without a secret, it may serve other machines all the same
 * @param privateJobs whether a token that names a user reads only that user's jobs
 * @param munge null unless users may log in through MUNGE
 */
public record AccessSettings(
        Secret secret,
        Secret previous,
        boolean insecure,
        boolean privateJobs,
        @Nullable MungeSettings munge) {
    /**
     * Reads the secrets.
     *
     * @throws IllegalArgumentException with a message for users, if one is unfit
     */
    public static AccessSettings of(Map<String, String> environment, boolean insecure) {
        var access = new AccessSettings(
                new Secret(environment, "GPUPLACE_SECRET"),
                new Secret(environment, "GPUPLACE_SECRET_PREVIOUS"),
                insecure,
                false,
                null);
        if (access.needsTokens()) {
            check(access.secret);
        } else if (access.previous.value() != null) {
            throw new IllegalArgumentException(access.previous.variable() + " is set, but GPUPLACE_SECRET is not");
        }
        if (access.previous.value() != null) {
            check(access.previous);
        }
        return access;
    }

    /** @throws IllegalArgumentException with a message for users, if there is no secret */
    public AccessSettings withPrivateJobs() {
        requireSecret("--private-jobs");
        return new AccessSettings(secret, previous, insecure, true, munge);
    }

    /** @throws IllegalArgumentException with a message for users, if there is no secret or no {@code unmunge} */
    public AccessSettings withMunge(MungeSettings settings) {
        requireSecret("--munge");
        MungeDecoder.requireProgram();
        return new AccessSettings(secret, previous, insecure, privateJobs, settings);
    }

    public boolean needsTokens() {
        return secret.isSet();
    }

    /** A read token without a name is a monitor's. A job token without one is nobody's. */
    Viewer viewerOf(Caller caller) {
        boolean seesAll = !privateJobs
                || caller.role().equals("admin")
                || (caller.role().equals("read") && caller.name() == null);
        return seesAll ? Viewer.ALL : new Viewer(caller.name() == null ? caller.onlyUser() : caller.name());
    }

    private void requireSecret(String option) {
        if (!needsTokens()) {
            throw new IllegalArgumentException(
                    option + " needs tokens to tell users apart. Set GPUPLACE_SECRET or GPUPLACE_SECRET_FILE.");
        }
    }

    private static void check(Secret secret) {
        try {
            Tokens.key(Objects.requireNonNullElse(secret.value(), ""));
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(secret.variable() + ": " + e.getMessage(), e);
        }
    }
}
