package io.gpuplace.coordinator.http;

import io.gpuplace.coordinator.store.DatabaseException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.tomcat.util.http.InvalidParameterException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.dao.DataAccessException;
import org.springframework.http.HttpHeaders;
import org.springframework.http.MediaType;
import org.springframework.http.ProblemDetail;
import org.springframework.http.ResponseEntity;
import org.springframework.web.ErrorResponse;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.RestControllerAdvice;
import org.springframework.web.method.annotation.MethodArgumentTypeMismatchException;

/** Turns whatever a controller throws, and what the access rules refuse, into a problem document. */
@RestControllerAdvice
final class ProblemAdvice {
    private static final Logger LOG = LoggerFactory.getLogger(ProblemAdvice.class);
    private static final long LOG_PAUSE_NANOS = Duration.ofMinutes(1).toNanos();

    private final AtomicLong loggedAt = new AtomicLong(System.nanoTime() - LOG_PAUSE_NANOS);

    @ExceptionHandler
    @Nullable
    ResponseEntity<ProblemDetail> answer(Exception failure, HttpServletRequest request, HttpServletResponse response)
            throws Exception {
        if (response.isCommitted()) {
            if (failure instanceof IOException || failure.getCause() instanceof IOException) {
                // The reader has gone.
                return null;
            }
            // Tomcat then breaks the connection, so that half an answer cannot pass for a whole one.
            throw failure;
        }
        response.setHeader(HttpHeaders.CONTENT_ENCODING, null);
        response.setHeader(HttpHeaders.ETAG, null);
        ProblemException problem = problem(failure, request);
        return ResponseEntity.status(problem.getStatusCode())
                .headers((failure instanceof ErrorResponse known ? known : problem).getHeaders())
                .contentType(MediaType.APPLICATION_PROBLEM_JSON)
                .body(problem.getBody());
    }

    /** An outage fails every request alike, so the log gets one line a minute. */
    private ProblemException unreadable(DataAccessException failure) {
        long now = System.nanoTime();
        long last = loggedAt.get();
        if (now - last >= LOG_PAUSE_NANOS && loggedAt.compareAndSet(last, now)) {
            LOG.warn(
                    "{}",
                    DatabaseException.of("The database cannot be read", failure).getMessage());
        }
        return ProblemException.of(503, "the database cannot be read now");
    }

    private ProblemException problem(Exception failure, HttpServletRequest request) {
        return switch (failure) {
            case ProblemException problem -> problem;
            case DatabaseException e -> ProblemException.of(503, String.valueOf(e.getMessage()));
            case DataAccessException e -> unreadable(e);
            case MethodArgumentTypeMismatchException e ->
                ProblemException.invalid(e.getName(), "must be a whole number");
            case InvalidParameterException e -> ProblemException.of(400, "the query is not well encoded");
            case ErrorResponse e
            when e.getStatusCode().value() == 404 ->
                ProblemException.notFound("no such route; /openapi.json lists them");
            case ErrorResponse e ->
                ProblemException.of(
                        e.getStatusCode().value(), String.valueOf(e.getBody().getDetail()));
            case IOException e -> ProblemException.of(400, "the request's body ended early");
            default -> {
                LOG.error("{} {} failed", request.getMethod(), request.getRequestURI(), failure);
                yield ProblemException.of(500, "the coordinator failed; its log says how");
            }
        };
    }
}
