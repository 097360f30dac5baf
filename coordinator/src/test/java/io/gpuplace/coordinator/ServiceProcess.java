package io.gpuplace.coordinator;

import java.io.BufferedReader;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A coordinator in a process of its own, started by the script that the installed command uses. */
final class ServiceProcess implements AutoCloseable {
    private static final String READY = "gpuplace coordinator listening on ";

    final Process process;
    final URI address;
    private final BufferedReader out;

    /** Runs the script with this JVM and its class path in the place of the installed ones. */
    ServiceProcess(Path repository, List<String> options, String javaOptions, Map<String, String> environment)
            throws IOException {
        String script = """
                _gpuplace_home=$(mktemp -d) && mkdir -p "$_gpuplace_home/lib/coordinator"
                exec() { rm -r "$_gpuplace_home"; shift; builtin exec "$java" "${@/#"$_gpuplace_home"*/$classes}"; }
                source "$0"
                """;
        List<String> command = new ArrayList<>(List.of(
                "bash",
                "-c",
                script,
                repository.resolve("packaging/libexec/coordinator.sh").toString(),
                "--port",
                "0"));
        command.addAll(options);
        var builder = new ProcessBuilder(command);
        builder.environment().keySet().removeIf(name -> name.startsWith("GPUPLACE_"));
        builder.environment().putAll(environment);
        builder.environment()
                .putAll(Map.of(
                        "java",
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "classes",
                        System.getProperty("java.class.path"),
                        "GPUPLACE_COORDINATOR_OPTS",
                        javaOptions,
                        "LC_ALL",
                        "C.UTF-8"));
        process = builder.start();
        Thread.ofPlatform().daemon().start(() -> process.errorReader().lines().forEach(System.err::println));
        out = process.inputReader();
        String line = out.readLine();
        if (line == null || !line.matches(READY + "http://127\\.0\\.0\\.1:\\d+")) {
            close();
            throw new AssertionError("the coordinator printed " + line);
        }
        address = URI.create(line.substring(READY.length()));
    }

    /** Sends SIGTERM, and returns what else it printed on standard output. */
    List<String> terminate() {
        process.toHandle().destroy();
        return out.lines().toList();
    }

    /** Sends SIGKILL. */
    @Override
    public void close() {
        process.toHandle().destroyForcibly();
        process.onExit().join();
    }
}
