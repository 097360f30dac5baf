package io.gpuplace.coordinator;

import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Runs the real programs that the tests use. A missing one fails the test. */
final class Commands {
    private Commands() {}

    /** Returns what it printed, and fails unless it exits with 0. */
    static String run(List<String> command, byte[] input) {
        try {
            // A file rather than a pipe, which a server that the command starts would hold open.
            Path output = Files.createTempFile("gpuplace-command", ".txt");
            Process process = new ProcessBuilder(command)
                    .directory(new File("/"))
                    .redirectErrorStream(true)
                    .redirectOutput(output.toFile())
                    .start();
            try (OutputStream in = process.getOutputStream()) {
                in.write(input);
            }
            int status = process.waitFor();
            String text = Files.readString(output);
            Files.delete(output);
            if (status != 0) {
                throw new AssertionError(command + " exited with " + status + ":\n" + text);
            }
            return text;
        } catch (IOException | InterruptedException e) {
            throw new AssertionError("cannot run " + command, e);
        }
    }

    static String run(String... command) {
        return run(List.of(command), new byte[0]);
    }

    static int freePort() {
        try (var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
