package io.gpuplace.coordinator.security;

import jakarta.servlet.http.HttpServletRequest;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.security.oauth2.server.resource.InvalidBearerTokenException;
import org.springframework.stereotype.Component;

/** Who may read. The access rules are built from this, and the one fast path that runs ahead of them asks it too. */
@Component
public final class ReadAccess {
    static final List<String> ROLES = List.of("read", "job", "admin");

    private static final String BEARER = "Bearer ";
    private static final Pattern LOOPBACK =
            Pattern.compile("(?i)localhost|127(\\.\\d{1,3}){3}|\\[(::1|0:0:0:0:0:0:0:1)]");

    private final AccessSettings access;
    private final boolean needsTokens;
    private final TokenVerifier verifier;

    ReadAccess(AccessSettings access, TokenVerifier verifier) {
        this.access = access;
        this.needsTokens = access.needsTokens();
        this.verifier = verifier;
    }

    /** Null if the request may not read. */
    public @Nullable Viewer viewerOf(HttpServletRequest request) {
        if (!needsTokens) {
            // A web page can point a name of its own at 127.0.0.1. The Host header gives that away.
            return access.insecure()
                            || LOOPBACK.matcher(request.getServerName()).matches()
                    ? Viewer.ALL
                    : null;
        }
        String header = request.getHeader(HttpHeaders.AUTHORIZATION);
        if (header == null || !header.startsWith(BEARER)) {
            return null;
        }
        try {
            Caller caller = verifier.callerOf(header.substring(BEARER.length()));
            return ROLES.contains(caller.role()) ? access.viewerOf(caller) : null;
        } catch (InvalidBearerTokenException explainedByTheAccessRules) {
            return null;
        }
    }
}
