package io.gpuplace.coordinator.security;

import io.gpuplace.api.Login;
import io.gpuplace.api.Tokens;
import io.gpuplace.coordinator.http.ProblemException;
import io.gpuplace.coordinator.store.WriteQueue;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.temporal.ChronoUnit;
import java.util.Base64;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.security.core.token.Sha512DigestUtils;
import org.springframework.security.crypto.keygen.Base64StringKeyGenerator;
import org.springframework.security.crypto.keygen.StringKeyGenerator;
import org.springframework.stereotype.Service;

/** Turns a MUNGE credential, or a sign-in code that one was exchanged for, into a token that reads. Each works once. */
@Service
final class LoginService {
    private static final Duration CODE_LIFETIME = Duration.ofMinutes(5);

    /** munged takes a credential for at most an hour before its time, and an hour after. */
    private static final Duration CREDENTIAL_REMEMBERED = Duration.ofHours(2);

    private static final StringKeyGenerator CODES =
            new Base64StringKeyGenerator(Base64.getUrlEncoder().withoutPadding());

    private final AccessSettings access;
    private final MungeDecoder decoder;
    private final LoginRepository logins;
    private final WriteQueue writes;
    private final InstantSource clock;

    LoginService(AccessSettings access, LoginRepository logins, WriteQueue writes, InstantSource clock) {
        this.access = access;
        this.decoder =
                new MungeDecoder(access.munge() == null ? null : access.munge().socket());
        this.logins = logins;
        this.writes = writes;
        this.clock = clock;
    }

    Login.Munge describe() throws IOException {
        var _ = settings();
        return new Login.Munge(Integer.toUnsignedLong((int) Files.getAttribute(Path.of("/proc/self"), "unix:uid")));
    }

    Login withCredential(String credential, boolean link) throws InterruptedException {
        Duration lifetime = settings().tokenLifetime();
        MungeDecoder.Identity identity = decoder.decode(credential);
        String user = userOf(identity);
        String code = link ? CODES.generateKey() : null;
        var signIn = new LoginRepository.SignInCode(user, after(CODE_LIFETIME));

        // Each munged knows only what it has decoded since its start, and replicas have one each. The payload tells
        // credentials apart, since one credential can be spelled in several ways.
        String used = Sha512DigestUtils.shaHex(identity.uid() + " " + identity.nonce());
        boolean isFirstUse = writes.call(transaction -> {
            boolean first = logins.useCredential(transaction, used, after(CREDENTIAL_REMEMBERED));
            if (first && code != null) {
                logins.saveCode(transaction, Sha512DigestUtils.shaHex(code), signIn);
            }
            return first;
        });
        if (!isFirstUse) {
            throw refusal("the MUNGE credential was used before");
        }
        return code == null ? token(user, lifetime) : new Login(user, null, code, signIn.expiresAt());
    }

    Login withCode(String code) {
        Duration lifetime = settings().tokenLifetime();
        String hash = Sha512DigestUtils.shaHex(code);
        // Read first, so that a stranger's guesses never take the write lock.
        return logins.findCode(hash)
                .filter(found -> clock.instant().isBefore(found.expiresAt()))
                .filter(_ -> writes.call(transaction -> logins.deleteCode(transaction, hash)))
                .map(found -> token(found.user(), lifetime))
                .orElseThrow(() ->
                        refusal("this link was used before, or has expired. 'gpuplace login --link' prints another."));
    }

    static ProblemException refusal(String detail) {
        var problem = ProblemException.of(401, detail);
        problem.getHeaders().set(HttpHeaders.WWW_AUTHENTICATE, "Bearer realm=\"gpuplace\"");
        return problem;
    }

    /** Null for root, who can read MUNGE's key and so could be anyone. */
    private @Nullable String userOf(MungeDecoder.Identity identity) {
        if (identity.uid() == 0) {
            return null;
        }
        if (identity.name() == null && access.privateJobs()) {
            throw ProblemException.of(
                    403,
                    "the coordinator's machine has no user with the uid " + identity.uid()
                            + ", so it can't tell which jobs are yours. It needs the cluster's list of users.");
        }
        return Objects.requireNonNullElse(identity.name(), Long.toString(identity.uid()));
    }

    private Login token(@Nullable String user, Duration lifetime) {
        Instant expiresAt = after(lifetime);
        try {
            String secret = Objects.requireNonNullElse(access.secret().value(), "");
            return new Login(user, Tokens.sign(secret, "read", user, expiresAt), null, expiresAt);
        } catch (IllegalArgumentException e) {
            throw ProblemException.of(503, "the coordinator's secret was changed to one that is empty or unfit");
        }
    }

    private Instant after(Duration time) {
        return clock.instant().plus(time).truncatedTo(ChronoUnit.SECONDS);
    }

    private MungeSettings settings() {
        if (access.munge() == null) {
            throw ProblemException.notFound(
                    access.needsTokens()
                            ? "it takes no logins, since it was started without --munge. Ask its administrator for a token."
                            : "it has no secret, and so needs no login");
        }
        return access.munge();
    }
}
