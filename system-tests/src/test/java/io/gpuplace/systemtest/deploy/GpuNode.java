package io.gpuplace.systemtest.deploy;

import io.gpuplace.systemtest.support.Eventually;
import io.gpuplace.systemtest.support.Run;
import io.gpuplace.systemtest.support.StandIn;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;

/** A node of the cluster, with four stand-in GPUs. A process that has a GPU's device file open computes on it. */
final class GpuNode implements AutoCloseable {
    /** These two are the node's own paths. */
    static final String STAND_IN = "/var/lib/stand-in";

    static final String LIBRARIES = "/var/lib/driver";
    static final long HELD_BYTES = 1L << 30;

    final String name;
    private final Path root;
    private final StandIn gpus;
    private final Path proc;
    private final DevicePlugin plugin;
    private final ScheduledExecutorService driver = Executors.newSingleThreadScheduledExecutor();

    GpuNode(Cluster cluster, String name) throws IOException {
        this.name = name;
        root = cluster.folder.resolve(name);
        Path plugins = path("/var/lib/kubelet/device-plugins");
        Eventually.holds(
                () -> "the kubelet of " + name + "\n" + cluster, () -> Files.exists(plugins.resolve("kubelet.sock")));

        gpus = new StandIn(path(STAND_IN));
        describeFirstGpu("");
        Files.createDirectory(path(STAND_IN + "/end"));
        Files.copy(Path.of("src/test/helm/two-sockets.xml"), path(STAND_IN + "/machine.xml"));
        new Run(
                        "cp",
                        "-r",
                        gpus.environment().get("LD_LIBRARY_PATH"),
                        path(LIBRARIES).toString())
                .succeed();
        plugin = new DevicePlugin(
                plugins, IntStream.range(0, 4).mapToObj(this::uuid).toList());

        proc = ProcessHandle.current()
                .descendants()
                .map(process -> Path.of("/proc/" + process.pid()))
                .filter(process -> root.equals(target(process.resolve("cwd"))))
                .filter(process -> target(process.resolve("exe")).endsWith("kubelet"))
                .findFirst()
                .orElseThrow()
                .resolve("root/proc");
        var _ = driver.scheduleWithFixedDelay(this::noteProcesses, 0, 300, TimeUnit.MILLISECONDS);
    }

    /** Where a path of the node's is on the machine. */
    Path path(String own) {
        return Path.of(root + own);
    }

    String uuid(int gpu) {
        return StandIn.uuid(gpu).replace("aaaa", "aaa" + name.substring(1));
    }

    void describeFirstGpu(String properties) {
        gpus.describe(IntStream.range(0, 4)
                .mapToObj(gpu -> (gpu == 0 ? properties : "") + " busy=0 uuid=" + uuid(gpu))
                .toArray(String[]::new));
    }

    /** Has the program in the pod with that host name exit. */
    void end(String host, int status) throws IOException {
        Files.writeString(path(STAND_IN + "/end/" + host), status + "\n");
    }

    private void noteProcesses() {
        try (DirectoryStream<Path> processes = Files.newDirectoryStream(proc, "[0-9]*")) {
            for (Path process : processes) {
                String device = target(process.resolve("fd/9")).toString();
                long pid = Long.parseLong(process.getFileName().toString());
                if (device.matches("/dev/nvidia[0-9]")
                        && !Files.exists(path(STAND_IN + "/held/" + device.charAt(11) + "." + pid))) {
                    gpus.hold(device.charAt(11) - '0', pid, HELD_BYTES);
                }
            }
        } catch (IOException _) {
            // The node has stopped.
        }
    }

    private static Path target(Path link) {
        try {
            return Files.readSymbolicLink(link);
        } catch (IOException _) {
            return Path.of("");
        }
    }

    /** Loads an archive of images, as a pull would, and keeps of their layers only what is unpacked. */
    void load(InputStream archive) throws IOException, InterruptedException {
        Process ctr = new ProcessBuilder(ctr("images import -"))
                .redirectErrorStream(true)
                .redirectOutput(root.resolve("import.log").toFile())
                .start();
        try (archive;
                OutputStream input = ctr.getOutputStream()) {
            archive.transferTo(input);
        }
        if (ctr.waitFor() != 0) {
            throw new AssertionError(Files.readString(root.resolve("import.log")));
        }
        new Run(
                        "find",
                        path("/var/lib/containerd/io.containerd.content.v1.content")
                                .toString(),
                        "-size",
                        "+1M",
                        "-delete")
                .succeed();
    }

    void tag(String image, String other) {
        new Run(ctr("images tag docker.io/library/" + image + " docker.io/library/" + other)).succeed();
    }

    /** In the node's mounts, where it unpacks. */
    private List<String> ctr(String arguments) {
        return List.of(
                ("nsenter --mount=" + proc.resolve("1/ns/mnt") + " ctr --namespace k8s.io " + arguments).split(" "));
    }

    @Override
    public void close() {
        driver.shutdownNow();
        plugin.close();
    }
}
