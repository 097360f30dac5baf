package io.gpuplace.coordinator.node;

import io.gpuplace.coordinator.http.ProblemException;
import io.gpuplace.coordinator.store.DatabaseStatus;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpFilter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.http.MediaType;
import org.springframework.stereotype.Component;
import org.springframework.web.filter.ServerHttpObservationFilter;
import tools.jackson.databind.json.JsonMapper;

/**
 * Turns a whole report away ahead of Spring Security and Spring MVC, if {@link ReportAdmission} would. When a cluster starts,
 * their refusals would take the CPU from the reports that are let in: see docs/performance.md. It takes no place itself, so a
 * client without a token can keep nobody out.
 */
@Component
@Order(Ordered.HIGHEST_PRECEDENCE + 3)
final class ReportOverloadFilter extends HttpFilter {
    private static final long serialVersionUID = 1;
    private static final String NODES = "/api/v1/nodes/";

    private final transient ReportAdmission admission;
    private final transient DatabaseStatus databaseStatus;
    private final ProblemException busy = ReportAdmission.busy();
    private final byte[] body;

    ReportOverloadFilter(ReportAdmission admission, DatabaseStatus databaseStatus, JsonMapper json) {
        this.databaseStatus = databaseStatus;
        this.admission = admission;
        body = json.writeValueAsBytes(busy.getBody());
    }

    @Override
    protected void doFilter(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        String path = request.getRequestURI();
        boolean wholeReport =
                request.getMethod().equals("PUT") && path.startsWith(NODES) && path.indexOf('/', NODES.length()) < 0;
        if (!wholeReport || !admission.isFull()) {
            chain.doFilter(request, response);
            return;
        }
        databaseStatus.turnedReportAway();
        ServerHttpObservationFilter.findObservationContext(request)
                .ifPresent(observation -> observation.setPathPattern(NODES + "{name}"));
        response.setStatus(busy.getStatusCode().value());
        busy.getHeaders().toSingleValueMap().forEach(response::setHeader);
        response.setContentType(MediaType.APPLICATION_PROBLEM_JSON_VALUE);
        response.setContentLength(body.length);
        response.getOutputStream().write(body);
    }
}
