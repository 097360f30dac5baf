package io.gpuplace.cli;

import io.gpuplace.api.Placement;
import io.gpuplace.node.Publisher;
import io.gpuplace.settings.Setting;
import io.gpuplace.settings.Settings;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;

/**
 * The run from which the build makes the JVM's AOT cache. It goes through what a launch does, so that those classes and
 * lambdas are linked ahead of time. Parts that this machine can't do just fail, and cost a launch a little time later.
 */
final class Rehearsal {
    private Rehearsal() {}

    /** The arguments are our jar, a machine to simulate, and optionally "mpi" to initialise MPI too. */
    public static void main(String[] arguments) throws IOException, ClassNotFoundException {
        String simulate = "--simulate=" + arguments[1];
        List<List<String>> commands = new ArrayList<>(List.of(
                List.of("plan", "--ranks=2", "--explain", simulate),
                List.of("plan", "--ranks=8", "--share", "--json", simulate),
                List.of("plan", "--ranks=1"),
                List.of("run", simulate, "--verbose", "--openmp", "--pin-nic"),
                List.of("run"),
                List.of("topo", simulate),
                List.of("doctor"),
                List.of("--help")));
        if (arguments.length > 2) {
            commands.add(List.of("map", simulate));
        }
        commands.forEach(Main::execute);
        // Nothing listens on port 0, so this only loads the client.
        Publisher.of(Settings.load(Map.of(Setting.COORDINATOR, "http://127.0.0.1:0"), Map.of()), _ -> {})
                .ifPresent(publisher ->
                        publisher.send(Placement.builder(1).id("rehearsal").build()));
        loadAll(arguments[0]);
        System.exit(0);
    }

    private static void loadAll(String jar) throws IOException, ClassNotFoundException {
        try (JarFile file = new JarFile(jar)) {
            for (JarEntry entry : Collections.list(file.entries())) {
                if (entry.getName().endsWith(".class")) {
                    Class.forName(
                            entry.getName().replace(".class", "").replace('/', '.'),
                            false,
                            Rehearsal.class.getClassLoader());
                }
            }
        }
    }
}
