package io.gpuplace.diagnose.ras;

import io.gpuplace.base.Pause;
import io.gpuplace.base.Refusal;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.Proxy;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;

/**
 * Speaks RAS's line protocol, without ever sending STATUS to a process that it is known to crash.
 *
 * <p>Until 2.29.2, NCCL steps wrongly through its list of communicators if one of them lacks a rank. Until 2.27.3 it also
 * crashes if asked while a communicator is being made. No command gives the version, but two harmless ones tell it: SET
 * FORMAT came with 2.28.7, and MONITOR with 2.29.2. From then on only the text format is known to crash.
 */
final class RasClient {
    private static final int REPLY_MILLIS = 500;
    /** NCCL waits a second for each rank, and a few more for those that are furthest away. */
    private static final Duration ANSWER_TIMEOUT = Duration.ofSeconds(8);

    private static final int MAX_REPLY_BYTES = 200;

    private final RasPort port;

    private final RasPolicy policy;
    private boolean fragile;

    RasClient(RasPort port, RasPolicy policy) {
        this.policy = policy;
        this.port = port;
    }

    /**
     * @param mayLackRanks whether any of the job's ranks may be unable to answer
     * @throws IOException if this connection led nowhere, as to a stopped process or another job's. The next may do.
     * @throws Refusal with a clause, if the job is not to be asked again
     */
    String status(boolean mayLackRanks) throws IOException {
        port.checkIfDue();
        try (Socket socket = new Socket(Proxy.NO_PROXY)) {
            socket.connect(port.address(), REPLY_MILLIS);
            socket.setSoTimeout(REPLY_MILLIS);
            if (port.isShared()) {
                requireOwn(socket);
            }
            if (!ask(socket, "SET FORMAT json").equals("OK")) {
                throw Refusal.missing("NCCL is older than 2.28.7, and asking it could crash the job");
            }
            fragile = !ask(socket, "MONITOR none").startsWith("ERROR: Invalid event group");
            if (fragile && !policy.asksFragileVersions) {
                throw Refusal.missing("NCCL 2.28 is asked only when the job's user wants it");
            }
            if (fragile && mayLackRanks) {
                throw Refusal.missing("NCCL 2.28 can crash if a rank does not answer, so it is asked only while all"
                        + " of a job's ranks run on this node");
            }
            // A rank that is merely late must not go missing from the answer of a version that can't bear that.
            var _ = ask(socket, fragile ? "TIMEOUT 5" : "TIMEOUT 1");
            send(socket, "STATUS");
            return readAnswer(socket);
        }
    }

    /** Whether the last answer came from a version that can crash if one of several communicators lacks a rank. */
    boolean isFragile() {
        return fragile;
    }

    private void requireOwn(Socket socket) throws IOException {
        for (int tries = 0; tries < 3; tries++) {
            Pause.of(Duration.ofMillis(2));
            if (port.hasAccepted(socket.getLocalPort())) {
                return;
            }
        }
        throw new IOException("another job shares its port");
    }

    private static void send(Socket socket, String command) throws IOException {
        socket.getOutputStream().write((command + "\n").getBytes(StandardCharsets.US_ASCII));
    }

    private static String ask(Socket socket, String command) throws IOException {
        send(socket, command);
        StringBuilder reply = new StringBuilder();
        for (int next; (next = socket.getInputStream().read()) != '\n'; reply.append((char) next)) {
            if (next < 0 || reply.length() > MAX_REPLY_BYTES) {
                throw new IOException("its reply is not NCCL's");
            }
        }
        return reply.toString();
    }

    private String readAnswer(Socket socket) throws IOException {
        long deadline = System.nanoTime() + ANSWER_TIMEOUT.toNanos();
        socket.setSoTimeout((int) ANSWER_TIMEOUT.toMillis());
        ByteArrayOutputStream answer = new ByteArrayOutputStream();
        byte[] buffer = new byte[1 << 13];
        for (int count; (count = socket.getInputStream().read(buffer)) >= 0; ) {
            answer.write(buffer, 0, count);
            if (answer.size() > policy.maxAnswerMebibytes << 20) {
                throw Refusal.missing("its answer is larger than " + policy.maxAnswerMebibytes + " MiB");
            }
            if (System.nanoTime() - deadline > 0) {
                throw new SocketTimeoutException("its answer took too long");
            }
        }
        return answer.toString(StandardCharsets.UTF_8);
    }
}
