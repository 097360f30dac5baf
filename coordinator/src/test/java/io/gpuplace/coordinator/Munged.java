package io.gpuplace.coordinator;

import io.gpuplace.api.Login;
import io.gpuplace.coordinator.security.AccessSettings;
import io.gpuplace.coordinator.security.MungeSettings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** A real munged of the test's own. Those with one key are one cluster's. */
final class Munged implements AutoCloseable {
    private final Path socket;
    private final ProcessHandle daemon;

    Munged(Path parent, String key) throws IOException {
        Path folder = Files.createTempDirectory(parent, "munge");
        // For other users to reach the socket.
        Files.setAttribute(parent, "unix:mode", 0755);
        Files.setAttribute(folder, "unix:mode", 0755);
        socket = folder.resolve("socket");
        Files.writeString(folder.resolve("key"), key.repeat(32));
        Commands.run(
                "/usr/sbin/munged",
                "--force",
                "--key-file=" + folder.resolve("key"),
                "--socket=" + socket,
                "--pid-file=" + folder.resolve("pid"),
                "--log-file=" + folder.resolve("log"),
                "--seed-file=" + folder.resolve("seed"));
        daemon = ProcessHandle.of(
                        Long.parseLong(Files.readString(folder.resolve("pid")).strip()))
                .orElseThrow();
    }

    /** Of a coordinator that trusts this munged, and gives tokens for an hour. */
    AccessSettings trusted(String secret) {
        return AccessSettings.of(Map.of("GPUPLACE_SECRET", secret), false)
                .withMunge(new MungeSettings(socket, Duration.ofHours(1)));
    }

    /** @param options for munge, which beat the payload that a login has */
    String credential(String... options) {
        List<String> command = new ArrayList<>(
                List.of("munge", "--socket=" + socket, "--string=" + Login.Munge.PAYLOAD_PREFIX + UUID.randomUUID()));
        command.addAll(List.of(options));
        return Commands.run(command, new byte[0]);
    }

    /** Killed, since it would otherwise write its seed while the folder is being deleted. */
    void stop() {
        daemon.destroyForcibly();
    }

    @Override
    public void close() {
        stop();
    }
}
