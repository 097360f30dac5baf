package io.gpuplace.api;

import io.gpuplace.api.internal.TextFile;
import io.gpuplace.api.internal.TrustedCertificates;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.SocketTimeoutException;
import java.net.URI;
import java.net.UnknownHostException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import java.util.zip.GZIPInputStream;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;

/**
 * HTTP with a deadline and retries.
 *
 * <p>It uses {@link HttpURLConnection}, which starts far faster than {@code java.net.http}, since it runs in front of
 * jobs. That class cannot bound a whole exchange, so each attempt runs on a virtual thread, whose socket closes when
 * the thread is interrupted.
 */
final class HttpTransport {
    private static final long FIRST_PAUSE_MILLIS = 200;
    private static final long MAX_PAUSE_MILLIS = 5000;
    private static final int PROBLEM_BYTES = 16 << 10;

    /** The coordinator writes to an idle stream every 15 seconds. */
    private static final Duration STREAM_SILENCE = Duration.ofSeconds(45);

    private final String base;
    private final Supplier<@Nullable String> token;
    private final @Nullable Path caFile;
    private final Duration timeout;
    private final int attempts;
    private final Set<FutureTask<?>> underWay = ConcurrentHashMap.newKeySet();
    private volatile @Nullable SSLSocketFactory sockets;
    private volatile boolean closed;

    interface BodyReader<T> {
        T read(InputStream body) throws IOException;
    }

    HttpTransport(
            URI address, Supplier<@Nullable String> token, @Nullable Path caFile, Duration timeout, int attempts) {
        String text = address.toString();
        this.base = text.endsWith("/") ? text.substring(0, text.length() - 1) : text;
        this.token = token;
        this.caFile = caFile;
        this.timeout = timeout;
        this.attempts = attempts;
    }

    <T> T send(String method, String path, byte @Nullable [] body, BodyReader<T> reader) throws CoordinatorException {
        long pause = FIRST_PAUSE_MILLIS;
        try {
            for (int attempt = 1; ; attempt++) {
                HttpURLConnection connection = open(method, path, timeout);
                try {
                    return within(timeout.toMillis(), new FutureTask<>(() -> exchange(connection, body, reader)));
                } catch (CoordinatorException e) {
                    // A POST spends a credential, so a second try could only be refused.
                    if (attempt == attempts || !e.isTransient() || closed || method.equals("POST")) {
                        throw e;
                    }
                    long asked = e.status() == 0 ? 0 : connection.getHeaderFieldInt("Retry-After", 0) * 1000L;
                    long least = Math.min(Math.max(pause, asked), MAX_PAUSE_MILLIS);
                    Thread.sleep(least + ThreadLocalRandom.current().nextLong(least / 2));
                    pause = least * 2;
                }
            }
        } catch (InterruptedException e) {
            throw interrupted(e);
        }
    }

    void stream(String path, BodyReader<?> reader) throws CoordinatorException {
        HttpURLConnection connection = open("GET", path, STREAM_SILENCE);
        try {
            var _ = within(Long.MAX_VALUE, new FutureTask<>(() -> exchange(connection, null, reader)));
        } catch (InterruptedException e) {
            throw interrupted(e);
        }
    }

    void close() {
        closed = true;
        underWay.forEach(task -> task.cancel(true));
    }

    private <T> T within(long millis, FutureTask<T> task) throws CoordinatorException, InterruptedException {
        underWay.add(task);
        try {
            if (closed) {
                task.cancel(true);
            }
            Thread.startVirtualThread(task);
            return task.get(millis, TimeUnit.MILLISECONDS);
        } catch (TimeoutException e) {
            throw tooSlow(millis, e);
        } catch (CancellationException e) {
            throw failure("was not waited for: the client is closed", e);
        } catch (ExecutionException e) {
            throw e.getCause() instanceof CoordinatorException known
                    ? known
                    : failure("cannot be asked: " + e.getCause(), e);
        } finally {
            task.cancel(true);
            underWay.remove(task);
        }
    }

    private HttpURLConnection open(String method, String path, Duration silence) throws CoordinatorException {
        String bearer = bearer();
        try {
            var connection = (HttpURLConnection) URI.create(base + path).toURL().openConnection();
            connection.setRequestMethod(method);
            connection.setInstanceFollowRedirects(false);
            connection.setConnectTimeout(Math.clamp(timeout.toMillis(), 1, Integer.MAX_VALUE));
            connection.setReadTimeout(Math.clamp(silence.toMillis(), 1, Integer.MAX_VALUE));
            connection.setRequestProperty("Accept", "*/*");
            connection.setRequestProperty("Accept-Encoding", "gzip");
            if (!bearer.isEmpty()) {
                connection.setRequestProperty("Authorization", "Bearer " + bearer);
            }
            if (caFile != null && connection instanceof HttpsURLConnection secure) {
                SSLSocketFactory trusting = sockets;
                if (trusting == null) {
                    trusting = TrustedCertificates.trusting(caFile).getSocketFactory();
                    sockets = trusting;
                }
                secure.setSSLSocketFactory(trusting);
            }
            return connection;
        } catch (IOException e) {
            throw failure("cannot be asked: " + e.getMessage(), e);
        }
    }

    private String bearer() throws CoordinatorException {
        String given = token.get();
        String bearer = given == null ? "" : TextFile.withoutMarks(given).strip();
        for (int i = 0; i < bearer.length(); i++) {
            // Checked here, because the JDK's own error message would quote the token.
            if (bearer.charAt(i) <= ' ' || bearer.charAt(i) > '~') {
                throw new CoordinatorException(
                        "the token is not one word of ASCII. Make one with 'gpuplace token'.", 401, null);
            }
        }
        return bearer;
    }

    private <T> T exchange(HttpURLConnection connection, byte @Nullable [] body, BodyReader<T> reader)
            throws CoordinatorException {
        try {
            if (body != null) {
                connection.setRequestProperty("Content-Type", "application/json");
                connection.setDoOutput(true);
                try (OutputStream out = connection.getOutputStream()) {
                    out.write(body);
                }
            }
            int status = connection.getResponseCode();
            if (status / 100 != 2) {
                throw new CoordinatorException(
                        "the coordinator at " + base + " answered " + status + detail(connection),
                        Math.max(status, 0),
                        null);
            }
            try (InputStream in = decoded(connection, connection.getInputStream())) {
                T answer = reader.read(in);
                if (answer == null) {
                    throw failure("sent an answer that is not gpuplace's", null);
                }
                return answer;
            }
        } catch (SocketTimeoutException e) {
            throw tooSlow(connection.getReadTimeout(), e);
        } catch (UnknownHostException e) {
            throw failure("cannot be reached: its host name is unknown", e);
        } catch (SSLException e) {
            throw failure("failed the TLS handshake (is its authority in the CA file?): " + e.getMessage(), e);
        } catch (IOException e) {
            throw failure("cannot be reached: " + e.getMessage(), e);
        } catch (JacksonException e) {
            throw failure("sent an answer that is cut short, or is not gpuplace's", e);
        }
    }

    private static String detail(HttpURLConnection connection) {
        try (InputStream error = connection.getErrorStream()) {
            if (error == null) {
                return "";
            }
            byte[] text = decoded(connection, error).readNBytes(PROBLEM_BYTES);
            JsonNode detail = Json.read(text, JsonNode.class).path("detail");
            return detail.isString() ? ": " + detail.asString() : "";
        } catch (IOException | JacksonException notAProblemDocument) {
            return "";
        }
    }

    private static InputStream decoded(HttpURLConnection connection, InputStream in) throws IOException {
        return "gzip".equals(connection.getContentEncoding()) ? new GZIPInputStream(in, 1 << 14) : in;
    }

    private CoordinatorException interrupted(InterruptedException cause) {
        Thread.currentThread().interrupt();
        return failure("was not waited for: interrupted", cause);
    }

    private CoordinatorException tooSlow(long millis, Exception cause) {
        return failure("did not answer within " + (millis % 1000 == 0 ? millis / 1000 + " s" : millis + " ms"), cause);
    }

    private CoordinatorException failure(String what, @Nullable Exception cause) {
        return new CoordinatorException("the coordinator at " + base + " " + what, 0, cause);
    }
}
