package io.gpuplace.coordinator.security;

import jakarta.servlet.http.HttpServletRequest;
import java.util.List;
import java.util.regex.Pattern;

/**
 * Which roles a request needs. It goes by the path as sent, which is what Spring MVC routes by, and whatever it does
 * not recognise needs more rights, never fewer.
 */
final class Routes {
    private static final Pattern PUBLIC =
            Pattern.compile("/(livez|readyz|index\\.html|favicon\\.\\w+|assets(/[\\w-][\\w.-]*)+)?");
    private static final List<String> READERS = List.of("read", "job", "admin");
    private static final List<String> JOB_WRITERS = List.of("job", "admin");
    private static final List<String> REPORTERS = List.of("node", "admin");
    private static final List<String> ADMINISTRATORS = List.of("admin");

    private Routes() {}

    static boolean isPublic(HttpServletRequest request) {
        return isRead(request) && PUBLIC.matcher(request.getRequestURI()).matches();
    }

    static List<String> roles(HttpServletRequest request) {
        if (isRead(request)) {
            return READERS;
        }
        if (isPutIn(request, "/api/v1/jobs/")) {
            return JOB_WRITERS;
        }
        return isPutIn(request, "/api/v1/nodes/") ? REPORTERS : ADMINISTRATORS;
    }

    private static boolean isRead(HttpServletRequest request) {
        return request.getMethod().equals("GET") || request.getMethod().equals("HEAD");
    }

    private static boolean isPutIn(HttpServletRequest request, String collection) {
        String path = request.getRequestURI();
        return request.getMethod().equals("PUT")
                && path.startsWith(collection)
                && path.indexOf('/', collection.length()) < 0;
    }
}
