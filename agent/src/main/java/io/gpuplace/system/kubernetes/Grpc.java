package io.gpuplace.system.kubernetes;

import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/**
 * One gRPC call without arguments, on a Unix socket. Java's own client can't speak HTTP/2 there, and grpc-java would take
 * the agent over its limits of size and memory. A connection for each call needs no more of HTTP/2 than this.
 */
final class Grpc {
    private static final int MAX_ANSWER_BYTES = 4 << 20;
    private static final int FRAME_HEADER_BYTES = 9;
    private static final int MESSAGE_HEADER_BYTES = 5;

    private static final int DATA = 0;
    private static final int HEADERS = 1;
    private static final int RST_STREAM = 3;
    private static final int SETTINGS = 4;
    private static final int GOAWAY = 7;
    private static final int WINDOW_UPDATE = 8;
    private static final int END_STREAM = 1;
    private static final int END_HEADERS = 4;
    private static final short INITIAL_WINDOW_SIZE = 4;

    private Grpc() {}

    /** Returns the answer's message. */
    static ByteBuffer call(Path socket, String method, Duration timeout) throws IOException {
        long deadline = System.nanoTime() + timeout.toNanos();
        try (SocketChannel channel = SocketChannel.open(StandardProtocolFamily.UNIX);
                Selector selector = Selector.open()) {
            channel.configureBlocking(false).register(selector, SelectionKey.OP_READ);
            channel.connect(UnixDomainSocketAddress.of(socket));
            channel.finishConnect();
            channel.write(request(method));

            ByteArrayOutputStream data = new ByteArrayOutputStream();
            while (true) {
                ByteBuffer header = ByteBuffer.wrap(read(channel, selector, FRAME_HEADER_BYTES, deadline));
                int length = header.getInt(0) >>> 8;
                int type = header.get(3);
                if (type == RST_STREAM || type == GOAWAY || data.size() + length > MAX_ANSWER_BYTES) {
                    throw new IOException("the call was cut off, or its answer is over 4 MiB");
                }
                byte[] payload = read(channel, selector, length, deadline);
                if (type == DATA) {
                    data.writeBytes(payload);
                }
                if ((type == DATA || type == HEADERS) && (header.get(4) & END_STREAM) != 0) {
                    return message(ByteBuffer.wrap(data.toByteArray()));
                }
            }
        }
    }

    private static ByteBuffer request(String method) {
        // Each header is a literal, with a length of one byte.
        ByteArrayOutputStream headers = new ByteArrayOutputStream();
        for (String header : List.of(
                ":method POST",
                ":scheme http",
                ":authority localhost",
                ":path " + method,
                "content-type application/grpc",
                "te trailers")) {
            headers.write(0);
            for (String word : header.split(" ", 2)) {
                headers.write(word.length());
                headers.writeBytes(word.getBytes(StandardCharsets.US_ASCII));
            }
        }

        ByteBuffer request = ByteBuffer.allocate(512);
        request.put("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n".getBytes(StandardCharsets.US_ASCII));
        // Both windows take the whole answer, so that the server never waits for us.
        frame(request, 6, SETTINGS, 0, 0).putShort(INITIAL_WINDOW_SIZE).putInt(2 * MAX_ANSWER_BYTES);
        frame(request, 4, WINDOW_UPDATE, 0, 0).putInt(2 * MAX_ANSWER_BYTES);
        frame(request, headers.size(), HEADERS, END_HEADERS, 1).put(headers.toByteArray());
        frame(request, MESSAGE_HEADER_BYTES, DATA, END_STREAM, 1).put(new byte[MESSAGE_HEADER_BYTES]);
        return request.flip();
    }

    private static ByteBuffer frame(ByteBuffer request, int length, int type, int flags, int stream) {
        return request.putInt(length << 8 | type).put((byte) flags).putInt(stream);
    }

    private static byte[] read(SocketChannel channel, Selector selector, int length, long deadline) throws IOException {
        ByteBuffer bytes = ByteBuffer.allocate(length);
        while (bytes.hasRemaining()) {
            long millis = (deadline - System.nanoTime()) / 1_000_000;
            if (millis <= 0) {
                throw new SocketTimeoutException("it did not answer in time");
            }
            int count = channel.read(bytes);
            if (count < 0) {
                throw new EOFException("it closed the connection");
            }
            if (count == 0) {
                selector.select(_ -> {}, millis);
            }
        }
        return bytes.array();
    }

    /** A call that fails has no message. Its reason is in compressed headers, which we don't read. */
    private static ByteBuffer message(ByteBuffer data) throws IOException {
        if (data.remaining() < MESSAGE_HEADER_BYTES || data.get() != 0 || data.getInt() != data.remaining()) {
            throw new IOException("it refused the call");
        }
        return data.slice();
    }
}
