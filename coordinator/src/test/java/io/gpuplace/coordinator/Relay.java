package io.gpuplace.coordinator;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.util.concurrent.CountDownLatch;

/** Passes connections on to a server, and can hold their bytes back, as a server that hangs would. */
final class Relay implements AutoCloseable {
    private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    private volatile CountDownLatch gate = new CountDownLatch(0);

    Relay(URI server) throws IOException {
        Thread.startVirtualThread(() -> {
            try {
                while (true) {
                    Socket client = listener.accept();
                    var upstream = new Socket(InetAddress.getLoopbackAddress(), server.getPort());
                    Thread.startVirtualThread(() -> copy(client, upstream));
                    Thread.startVirtualThread(() -> copy(upstream, client));
                }
            } catch (IOException closed) {
                // The test is over.
            }
        });
    }

    URI address() {
        return URI.create("http://127.0.0.1:" + listener.getLocalPort());
    }

    void hold() {
        gate = new CountDownLatch(1);
    }

    void release() {
        gate.countDown();
    }

    @Override
    public void close() throws IOException {
        release();
        listener.close();
    }

    private void copy(Socket from, Socket to) {
        try (from;
                to) {
            byte[] buffer = new byte[16 << 10];
            for (int length = from.getInputStream().read(buffer);
                    length >= 0;
                    length = from.getInputStream().read(buffer)) {
                gate.await();
                to.getOutputStream().write(buffer, 0, length);
            }
        } catch (IOException | InterruptedException ended) {
            // One side has closed the connection, and now both have.
        }
    }
}
