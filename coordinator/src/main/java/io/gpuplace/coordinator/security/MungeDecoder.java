package io.gpuplace.coordinator.security;

import io.gpuplace.api.Login;
import io.gpuplace.coordinator.http.ProblemException;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Has munged check a credential. It runs {@code unmunge}, which also finds the user's name as the machine's other programs do. */
final class MungeDecoder {
    private static final Logger LOG = LoggerFactory.getLogger(MungeDecoder.class);
    private static final String PROGRAM = "unmunge";
    private static final int TIMEOUT_SECONDS = 5;

    /** Anyone may ask, and each asking is a process. */
    private static final int MAX_AT_ONCE = 4;

    /** Short enough to fit into a pipe, so that writing it never waits. */
    private static final Pattern CREDENTIAL = Pattern.compile("MUNGE:[A-Za-z0-9+/=]{1,1000}:");

    private static final Pattern DECODED =
            Pattern.compile("UID: +([^\\n]+) \\((\\d+)\\)\\n\\n" + Login.Munge.PAYLOAD_PREFIX + "([\\w-]{16,100})");
    private static final String NO_NAME = "???";

    // unmunge exits with a munge_err_t, from munge.h.
    private static final int BAD_CRED = 8;
    private static final int BAD_REALM = 13;
    private static final int CRED_INVALID = 14;
    private static final int CRED_EXPIRED = 15;
    private static final int CRED_REWOUND = 16;
    private static final int CRED_REPLAYED = 17;
    private static final int CRED_UNAUTHORIZED = 18;

    private final @Nullable Path socket;
    private final Semaphore running = new Semaphore(MAX_AT_ONCE, true);

    /**
     * Who made a credential.
     *
     * @param name null if this machine knows no user with that uid
     * @param nonce the random part of its payload
     */
    record Identity(long uid, @Nullable String name, String nonce) {}

    MungeDecoder(@Nullable Path socket) {
        this.socket = socket;
    }

    static void requireProgram() {
        try {
            new ProcessBuilder(PROGRAM, "--version").start().destroy();
        } catch (IOException e) {
            throw new IllegalArgumentException("--munge needs unmunge in the PATH. Install the package munge.", e);
        }
    }

    Identity decode(String credential) throws InterruptedException {
        if (!CREDENTIAL.matcher(credential).matches()) {
            throw ProblemException.invalid("credential", "must be what munge prints, with a short payload");
        }
        if (!running.tryAcquire(TIMEOUT_SECONDS, TimeUnit.SECONDS)) {
            throw ProblemException.of(503, "too many logins are under way");
        }
        try {
            Matcher decoded = DECODED.matcher(unmunge(credential));
            if (!decoded.matches()) {
                throw LoginService.refusal("the MUNGE credential was not made by 'gpuplace login'");
            }
            String name = decoded.group(1);
            return new Identity(Long.parseLong(decoded.group(2)), name.equals(NO_NAME) ? null : name, decoded.group(3));
        } catch (IOException e) {
            throw unavailable(e.toString());
        } finally {
            running.release();
        }
    }

    private String unmunge(String credential) throws IOException, InterruptedException {
        var command = new ProcessBuilder(PROGRAM, "--keys=UID");
        command.environment().keySet().removeIf(name -> name.startsWith("GPUPLACE_"));
        if (socket != null) {
            command.command().addAll(List.of("--socket", socket.toString()));
        }
        Process process = command.start();
        try {
            try (OutputStream in = process.getOutputStream()) {
                in.write(credential.getBytes(StandardCharsets.US_ASCII));
            }
            if (!process.waitFor(TIMEOUT_SECONDS, TimeUnit.SECONDS)) {
                throw unavailable(PROGRAM + " did not end in " + TIMEOUT_SECONDS + " s");
            }
            if (process.exitValue() != 0) {
                throw failure(
                        process.exitValue(),
                        new String(process.getErrorStream().readAllBytes(), StandardCharsets.UTF_8));
            }
            return new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        } finally {
            process.destroyForcibly();
        }
    }

    private static ProblemException failure(int status, String complaint) {
        String clocks = ". See whether this machine's clock agrees with the coordinator's.";
        String fault = switch (status) {
            case CRED_INVALID -> "is damaged, or was made with another key than the coordinator's munged has";
            case CRED_EXPIRED -> "has expired" + clocks;
            case CRED_REWOUND -> "is from the future" + clocks;
            case CRED_REPLAYED -> "was used before";
            case CRED_UNAUTHORIZED -> "is restricted to another user than the coordinator's";
            default -> status >= BAD_CRED && status <= BAD_REALM ? "is damaged" : null;
        };
        return fault == null
                ? unavailable(PROGRAM + " exited with " + status + ": " + complaint.strip())
                : LoginService.refusal("the MUNGE credential " + fault);
    }

    /** The reason names the machine's files, so it stays in the log. */
    private static ProblemException unavailable(String reason) {
        LOG.warn("A login failed: {}", reason);
        return ProblemException.of(503, "the coordinator can't reach its munged. Its log says why.");
    }
}
