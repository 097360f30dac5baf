package io.gpuplace.systemtest.deploy;

import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.systemtest.support.Eventually;
import io.gpuplace.systemtest.support.OwnCgroups;
import io.gpuplace.systemtest.support.Run;
import io.gpuplace.systemtest.support.Tree;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.Supplier;
import tools.jackson.databind.JsonNode;

/** Kubernetes, as the script kube-cluster runs it, and its clients. */
final class Cluster implements AutoCloseable {
    private static final String KUBECTL = Tree.cached("kubernetes/bin/kubectl").toString();

    final Path folder;
    private final Run.Running daemons;

    Cluster(Path folder, int nodes) {
        this.folder = folder;
        String cache = Tree.cached("kubernetes").getParent().toString();
        daemons = new Run("src/test/sh/kube-cluster", folder.toString(), cache, Integer.toString(nodes)).start();
        daemons.awaitLines(1);
    }

    /** A program in the cluster's network. */
    Run client(String program, String... arguments) {
        List<String> command = new ArrayList<>(
                List.of("nsenter", "--net=/proc/" + daemons.process().pid() + "/ns/net", program));
        command.addAll(List.of(arguments));
        return new Run(command).with("KUBECONFIG", folder.resolve("kubeconfig")).with("HOME", folder);
    }

    Run in(String namespace, String program, String... arguments) {
        List<String> all = new ArrayList<>(List.of("--namespace=" + namespace));
        all.addAll(List.of(arguments));
        return client(program, all.toArray(String[]::new));
    }

    Run tryKubectl(String namespace, String... arguments) {
        return in(namespace, KUBECTL, arguments);
    }

    Run.Result kubectl(String namespace, String... arguments) {
        return tryKubectl(namespace, arguments).succeed();
    }

    JsonNode get(String namespace, String what) {
        return kubectl(namespace, "get", what, "--output=json").json();
    }

    /** @param objects JSON or YAML, which the server must take without a warning */
    void create(String namespace, Object objects) throws IOException {
        Path file = Files.writeString(folder.resolve("objects.yaml"), objects.toString());
        assertThat(kubectl(namespace, "create", "--validate=strict", "--filename=" + file)
                        .err())
                .isEmpty();
    }

    /** Asks until the answer is as wanted, and returns it. */
    <T> T await(Supplier<T> question, Predicate<T> wanted) {
        List<T> answers = new ArrayList<>();
        Eventually.holds(() -> "another answer than " + answers.getLast() + "\n" + this, () -> {
            if (!answers.isEmpty()) {
                pause();
            }
            answers.add(question.get());
            return wanted.test(answers.getLast());
        });
        return answers.getLast();
    }

    /** Each question starts a client, which would otherwise take a core from the cluster. */
    private static void pause() {
        try {
            Thread.sleep(400);
        } catch (InterruptedException interrupted) {
            throw new AssertionError(interrupted);
        }
    }

    /** For a test that has failed. */
    @Override
    public String toString() {
        return client("bash", "-c", """
                "$0" get pods --all-namespaces --output=wide
                "$0" get events --all-namespaces --field-selector=type=Warning | tail -n 15
                tail -n 8 "$1"/n*.log "$1"/n*/var/log/pods/*/*/*.log
                """, KUBECTL, folder.toString()).finish().out();
    }

    @Override
    public void close() {
        daemons.close();
        OwnCgroups.remove(folder.resolve("cgroups"));
    }
}
