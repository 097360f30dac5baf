package io.gpuplace.coordinator.http;

import com.github.benmanes.caffeine.cache.Ticker;
import io.gpuplace.api.Limits;
import io.gpuplace.coordinator.store.DatabaseStatus;
import jakarta.servlet.http.HttpServletRequest;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntConsumer;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.http.HttpHeaders;
import org.springframework.stereotype.Component;

/** Reads a request's body within a limit, a deadline and the request's {@link RequestMemory}. */
@Component
public final class BodyReader {
    /** The longest pause in a body, and the head start that it has on {@link #MIN_BYTES_PER_SECOND}. */
    static final Duration GRACE = Duration.ofSeconds(10);

    private static final int MIN_BYTES_PER_SECOND = 256 << 10;

    /** JSON of empty objects grows about this much when it is parsed. */
    private static final int GROWTH = 24;

    private static final int FIRST_BUFFER = 16 << 10;
    private static final int MAX_UPLOADS_PER_NODE = 4;

    private final Map<String, Integer> uploadsByNode = new ConcurrentHashMap<>();
    private final Ticker ticker;
    private final DatabaseStatus databaseStatus;

    BodyReader(Ticker ticker, DatabaseStatus databaseStatus) {
        this.ticker = ticker;
        this.databaseStatus = databaseStatus;
    }

    /** A node whose uploads stall holds a few threads and buffers, and none of the heap that parsing would take. */
    public byte[] readReport(HttpServletRequest request, String node) throws IOException {
        RequestMemory memory = RequestMemory.of(request);
        try {
            if (uploadsByNode.merge(node, 1, Integer::sum) > MAX_UPLOADS_PER_NODE) {
                throw ProblemException.of(429, node + " is sending " + MAX_UPLOADS_PER_NODE + " reports already");
            }
            byte[] json = read(request, Limits.REPORT_BYTES, size -> reserveForReport(memory, size));
            reserveForReport(memory, withParsing(json.length));
            return json;
        } finally {
            uploadsByNode.computeIfPresent(node, (_, count) -> count == 1 ? null : count - 1);
        }
    }

    byte[] read(HttpServletRequest request, int limit) throws IOException {
        return read(request, limit, size -> RequestMemory.of(request).reserve(withParsing(size)));
    }

    /** Whether a body of which so much has come is too slow to wait for. */
    boolean isOverdue(long beganTicks, long bytes) {
        return ticker.read() - beganTicks > GRACE.toNanos() + bytes * 1_000_000_000 / MIN_BYTES_PER_SECOND;
    }

    private byte[] read(HttpServletRequest request, int limit, IntConsumer reserve) throws IOException {
        String encoding = request.getHeader(HttpHeaders.CONTENT_ENCODING);
        if (encoding != null && !encoding.equalsIgnoreCase("identity")) {
            throw ProblemException.at(415, HttpHeaders.CONTENT_ENCODING, "send the body uncompressed");
        }
        long length = request.getContentLengthLong();
        byte[] buffer = new byte[0];
        int filled = 0;
        long began = 0;
        // A body of unknown length is read into a buffer that doubles, up to one byte beyond the limit.
        while (length <= limit && filled <= limit && filled == buffer.length && filled != length) {
            int size = length >= 0 ? (int) length : Math.min(limit + 1, Math.max(FIRST_BUFFER, filled * 2));
            reserve.accept(size);
            began = filled == 0 ? ticker.read() : began;
            buffer = Arrays.copyOf(buffer, size);
            filled = fill(request.getInputStream(), buffer, filled, began);
        }
        if (length > limit || filled > limit) {
            String size = limit >= 1 << 20 ? (limit >> 20) + " MiB" : (limit >> 10) + " KiB";
            throw ProblemException.at(413, "body", "is larger than " + size + ". Send jobs in several parts.");
        }
        if (filled < length) {
            throw new EOFException();
        }
        return filled == buffer.length ? buffer : Arrays.copyOf(buffer, filled);
    }

    /** Returns how much of the buffer is filled, which is all of it unless the body has ended. */
    private int fill(InputStream body, byte[] buffer, int from, long began) throws IOException {
        int filled = from;
        try {
            for (int read = 0; read >= 0 && (filled += read) < buffer.length; ) {
                if (isOverdue(began, filled)) {
                    throw tooSlow();
                }
                read = body.read(buffer, filled, buffer.length - filled);
            }
        } catch (IOException e) {
            if (NestedExceptionUtils.getMostSpecificCause(e) instanceof SocketTimeoutException) {
                throw tooSlow();
            }
            throw e;
        }
        return filled;
    }

    private void reserveForReport(RequestMemory memory, long bytes) {
        try {
            memory.reserve(bytes, true);
        } catch (ProblemException turnedAway) {
            databaseStatus.turnedReportAway();
            throw turnedAway;
        }
    }

    private static long withParsing(int size) {
        return size + (long) GROWTH * Math.min(size, RequestJson.MAX_PARSED_AT_ONCE);
    }

    private static ProblemException tooSlow() {
        return ProblemException.at(
                408,
                "body",
                "must come at " + (MIN_BYTES_PER_SECOND >> 10) + " KiB/s or more, with no pause over "
                        + GRACE.toSeconds() + " s. Send jobs in several parts.");
    }
}
