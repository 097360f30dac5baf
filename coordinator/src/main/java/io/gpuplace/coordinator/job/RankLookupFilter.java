package io.gpuplace.coordinator.job;

import io.gpuplace.coordinator.http.ProblemException;
import io.gpuplace.coordinator.security.ReadAccess;
import io.gpuplace.coordinator.security.Viewer;
import io.gpuplace.coordinator.store.DatabaseException;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpFilter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.dao.DataAccessException;
import org.springframework.http.HttpHeaders;
import org.springframework.http.MediaType;
import org.springframework.stereotype.Component;
import org.springframework.util.DigestUtils;
import org.springframework.web.filter.ServerHttpObservationFilter;

/**
 * Answers the plainest form of a rank's look-up ahead of Spring Security and Spring MVC. It exists because they cost
 * several times the look-up itself, which misses the target for look-ups in docs/performance.md. It refuses nothing: any
 * other form, any caller who may not read and any failure go on to them, and to {@link JobController}.
 */
@Component
@Order(Ordered.HIGHEST_PRECEDENCE + 2)
final class RankLookupFilter extends HttpFilter {
    private static final long serialVersionUID = 1;
    private static final Pattern PLAIN = Pattern.compile("/api/v1/jobs/([\\w.-]+)/ranks/(\\d{1,7})");

    private final transient JobCache cache;
    private final transient ReadAccess access;

    RankLookupFilter(JobCache cache, ReadAccess access) {
        this.access = access;
        this.cache = cache;
    }

    @Override
    protected void doFilter(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        byte[] rank = lookUp(request);
        if (rank == null) {
            chain.doFilter(request, response);
        } else {
            ServerHttpObservationFilter.findObservationContext(request)
                    .ifPresent(observation -> observation.setPathPattern(JobController.RANK));
            // The same tag as the ETag filter gives the controller's answer.
            response.setHeader(HttpHeaders.ETAG, "W/\"0" + DigestUtils.md5DigestAsHex(rank) + "\"");
            response.setHeader(HttpHeaders.CACHE_CONTROL, "no-cache");
            response.setContentLength(rank.length);
            response.setContentType(MediaType.APPLICATION_JSON_VALUE);
            response.getOutputStream().write(rank);
        }
    }

    private byte @Nullable [] lookUp(HttpServletRequest request) {
        if (!request.getMethod().equals("GET")
                || request.getQueryString() != null
                || request.getHeader(HttpHeaders.IF_NONE_MATCH) != null) {
            return null;
        }
        Matcher path = PLAIN.matcher(request.getRequestURI());
        try {
            Viewer viewer = path.matches() ? access.viewerOf(request) : null;
            return viewer == null ? null : cache.rankJson(viewer, path.group(1), null, Integer.parseInt(path.group(2)));
        } catch (ProblemException | DatabaseException | DataAccessException explainedByTheController) {
            return null;
        }
    }
}
