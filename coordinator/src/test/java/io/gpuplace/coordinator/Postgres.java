package io.gpuplace.coordinator;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** A PostgreSQL server of this JVM's own, on loopback, with its usual durability. */
final class Postgres {
    static final String USER = "gpuplace";

    private static final boolean ROOT = "root".equals(System.getProperty("user.name"));
    private static Postgres shared;

    private final Path programs = findPrograms();
    private final int port = Commands.freePort();
    private final Path folder;
    private int databases;
    private boolean running;

    private Postgres() throws IOException {
        folder = Files.createTempDirectory("gpuplace-postgres");
        if (ROOT) {
            Commands.run("chown", "postgres", folder.toString());
        }
        asOwner(
                "initdb",
                "--no-sync",
                "-A",
                "trust",
                "-U",
                USER,
                "-E",
                "UTF8",
                "--locale=C",
                "-D",
                folder.resolve("data").toString());
        start();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            stop();
            Commands.run("rm", "-rf", folder.toString());
        }));
    }

    static synchronized Postgres shared() {
        try {
            if (shared == null) {
                shared = new Postgres();
            }
            return shared;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    synchronized void start() {
        asOwner(
                "pg_ctl",
                "start",
                "-w",
                "-D",
                folder.resolve("data").toString(),
                "-l",
                folder.resolve("log").toString(),
                "-o",
                "-p " + port + " -c listen_addresses=127.0.0.1 -c unix_socket_directories=" + folder);
        running = true;
    }

    /** As a crash would. */
    synchronized void stop() {
        if (running) {
            asOwner(
                    "pg_ctl",
                    "stop",
                    "-m",
                    "immediate",
                    "-D",
                    folder.resolve("data").toString());
        }
        running = false;
    }

    synchronized String newDatabase() {
        String name = "test" + ++databases;
        client("createdb", name);
        return name;
    }

    String url(String database) {
        return "jdbc:postgresql://127.0.0.1:" + port + "/" + database + "?user=" + USER;
    }

    static String databaseOf(String url) {
        return url.replaceAll(".*/|\\?.*", "");
    }

    /** Runs one of PostgreSQL's client programs against this server. */
    void client(String program, String... arguments) {
        List<String> command = new ArrayList<>(List.of(
                programs.resolve(program).toString(), "-h", "127.0.0.1", "-p", String.valueOf(port), "-U", USER));
        command.addAll(List.of(arguments));
        Commands.run(command, new byte[0]);
    }

    private void asOwner(String program, String... arguments) {
        List<String> command = new ArrayList<>(ROOT ? List.of("runuser", "-u", "postgres", "--") : List.of());
        command.add(programs.resolve(program).toString());
        command.addAll(List.of(arguments));
        Commands.run(command, new byte[0]);
    }

    private static Path findPrograms() {
        try (Stream<Path> versions = Files.list(Path.of("/usr/lib/postgresql"))) {
            return versions.map(version -> version.resolve("bin"))
                    .filter(bin -> Files.exists(bin.resolve("initdb")))
                    .max(Comparator.naturalOrder())
                    .orElseThrow();
        } catch (IOException e) {
            throw new AssertionError("PostgreSQL is not installed; scripts/test installs it", e);
        }
    }
}
