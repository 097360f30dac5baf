package io.gpuplace.systemtest.support;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A node of GPUs that the real NVML and JCuda bindings reach through stand-ins for NVIDIA's libraries. */
public final class StandIn {
    private static final Path LIBRARIES = build();

    private final Path folder;

    /** One GPU for each entry, which holds its further properties as the C files describe them. */
    public StandIn(Path folder, String... properties) {
        this.folder = folder;
        describe(properties);
    }

    public static String uuid(int gpu) {
        return "GPU-" + Integer.toString(gpu).repeat(8) + "-aaaa-bbbb-cccc-ddddeeeeff00";
    }

    /** Changes the GPUs, also under a process that is running. The first four are at the demo machine's addresses. */
    public void describe(String... properties) {
        List<String> lines = new ArrayList<>();
        for (int gpu = 0; gpu < properties.length; gpu++) {
            int bus = gpu < 4 ? 0x11 + gpu / 2 * 0x80 + gpu % 2 * 0x20 : 0xc0 + gpu;
            lines.add("%s uuid=%s pci=0000:%02X:00.0 name=Stand-in_GPU".formatted(properties[gpu], uuid(gpu), bus));
        }
        try {
            Files.createDirectories(folder.resolve("held"));
            Files.move(
                    Files.write(folder.resolve("gpus.new"), lines),
                    folder.resolve("gpus"),
                    StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    /** Has the driver report an error event. */
    public void xid(int gpu, int code) throws IOException {
        Files.writeString(
                folder.resolve("xids"), gpu + " " + code + "\n", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
    }

    /** Makes a process appear to compute on a GPU. */
    public void hold(int gpu, long pid, long bytes) throws IOException {
        Files.writeString(folder.resolve("held/" + gpu + "." + pid), bytes + "\n");
    }

    /** "PID UUID" for every context that was made. */
    public List<String> contexts() throws IOException {
        return Files.exists(folder.resolve("contexts")) ? Files.readAllLines(folder.resolve("contexts")) : List.of();
    }

    public Map<String, String> environment() {
        return Map.of(
                "LD_LIBRARY_PATH",
                LIBRARIES.toString(),
                "STANDIN_DIR",
                folder.toString(),
                "GPUPLACE_STATE_DIR",
                folder.resolve("state").toString());
    }

    private static Path build() {
        Path libraries = Tree.scratch("standin");
        Tree.compile(
                "gcc",
                "nvml.c",
                libraries.resolve("libnvidia-ml.so.1"),
                "-shared",
                "-fPIC",
                "-Wl,-soname,libnvidia-ml.so.1");
        Tree.compile(
                "gcc", "cuda.c", libraries.resolve("libcuda.so.1"), "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1");
        return libraries;
    }
}
