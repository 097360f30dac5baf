package io.gpuplace.coordinator.http;

import io.gpuplace.api.Json;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import org.springframework.http.HttpHeaders;
import org.springframework.http.MediaType;

/** Writes answers, with an ETag and gzip. */
public final class Replies {
    private static final int SMALLEST_COMPRESSED = 1024;
    private static final int BUFFER = 32 << 10;

    private Replies() {}

    /** Writes an answer as it is made. */
    public interface Content {
        void writeTo(OutputStream out) throws IOException;
    }

    public static void json(HttpServletRequest request, HttpServletResponse response, Object document)
            throws IOException {
        bytes(request, response, MediaType.APPLICATION_JSON_VALUE, Json.bytes(document));
    }

    public static void bytes(HttpServletRequest request, HttpServletResponse response, String type, byte[] body)
            throws IOException {
        if (!request.getMethod().equals("PUT") && isUnchanged(request, response, checksum(body))) {
            return;
        }
        if (body.length >= SMALLEST_COMPRESSED && acceptsGzip(request)) {
            stream(request, response, type, out -> out.write(body));
        } else {
            response.setContentType(type);
            response.setContentLength(body.length);
            response.getOutputStream().write(body);
        }
    }

    /** Sets the ETag, and answers 304 if the client has that version. */
    public static boolean isUnchanged(HttpServletRequest request, HttpServletResponse response, long version) {
        String tag = "\"" + Long.toHexString(version) + "\"";
        response.setHeader(HttpHeaders.ETAG, "W/" + tag);
        response.setHeader(HttpHeaders.CACHE_CONTROL, "no-cache");
        String held = request.getHeader(HttpHeaders.IF_NONE_MATCH);
        if (held == null || !(held.contains(tag) || held.equals("*"))) {
            return false;
        }
        response.setStatus(HttpServletResponse.SC_NOT_MODIFIED);
        return true;
    }

    /** If the content fails, the answer is left unfinished, so that the client sees the failure. */
    public static void stream(HttpServletRequest request, HttpServletResponse response, String type, Content content)
            throws IOException {
        response.setContentType(type);
        response.setHeader(HttpHeaders.VARY, HttpHeaders.ACCEPT_ENCODING);
        OutputStream out = response.getOutputStream();
        if (acceptsGzip(request)) {
            response.setHeader(HttpHeaders.CONTENT_ENCODING, "gzip");
            out = new ParallelGzip(out);
        }
        var buffered = new BufferedOutputStream(out, BUFFER);
        content.writeTo(buffered);
        buffered.close();
    }

    private static boolean acceptsGzip(HttpServletRequest request) {
        String accepted = request.getHeader(HttpHeaders.ACCEPT_ENCODING);
        return accepted != null
                && accepted.contains("gzip")
                && !accepted.matches(".*gzip\\s*;\\s*q=0(\\.0*)?\\s*(,.*)?");
    }

    private static long checksum(byte[] body) {
        var high = new CRC32C();
        var low = new CRC32();
        high.update(body);
        low.update(body);
        return high.getValue() << 32 | low.getValue();
    }
}
