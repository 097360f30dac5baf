package io.gpuplace.gpu.nvml;

import io.gpuplace.api.Memory;
import io.gpuplace.base.Refusal;
import io.gpuplace.gpu.GpuProcess;
import io.gpuplace.topology.Gpu;
import io.gpuplace.topology.Link;
import io.gpuplace.topology.PciAddress;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The handle of one GPU or MIG slice, and what placement needs to read through it. */
record NvmlDevice(Nvml nvml, long handle) {
    static final String COMPUTING = "nvmlDeviceGetComputeRunningProcesses_v3";
    static final String MPS_CLIENTS = "nvmlDeviceGetMPSComputeRunningProcesses_v3";
    static final String DRAWING = "nvmlDeviceGetGraphicsRunningProcesses_v3";

    /** {@code nvmlPciInfo_t}: a 16-byte name, five ints, and the full address as text. */
    private static final int PCI_INFO_BYTES = 68;

    private static final int PCI_BUS_ID_OFFSET = 36;
    /** {@code nvmlMemory_v2_t}: version, total, reserved, free, used. The first version: total, free, used. */
    private static final int MEMORY_V2_BYTES = 40;
    /** {@code nvmlProcessInfo_t}: pid, memory, and two instance ids. */
    private static final int PROCESS_BYTES = 24;

    private static final long NOT_AVAILABLE = -1;
    static final int MOST_LINKS = 18;
    private static final int REMOTE_GPU = 0;
    private static final int REMOTE_SWITCH = 2;
    private static final int NVLINK_VERSION_5 = 7;

    /**
     * Empty for a GPU that a device cgroup hides, as it does from CUDA.
     *
     * @throws Refusal with the driver's reason
     */
    static Optional<NvmlDevice> at(Nvml nvml, int index) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment handle = arena.allocate(ValueLayout.JAVA_LONG);
            int status = nvml.fill("nvmlDeviceGetHandleByIndex_v2", handle, index);
            if (status == Nvml.NO_PERMISSION) {
                return Optional.empty();
            }
            if (status != Nvml.SUCCESS) {
                throw Refusal.missing(nvml.describe(status));
            }
            return Optional.of(new NvmlDevice(nvml, handle.get(ValueLayout.JAVA_LONG, 0)));
        }
    }

    /** WSL and some virtual GPUs tell no address. A domain that no bus has keeps them in NVML's order. */
    PciAddress address(int index) {
        return pci().orElse(PciAddress.of(-1, index, index >> 8, 0));
    }

    Optional<String> uuid() {
        return nvml.text("nvmlDeviceGetUUID", handle);
    }

    String model() {
        return nvml.text("nvmlDeviceGetName", handle).orElse("NVIDIA GPU");
    }

    Optional<PciAddress> pci() {
        return pci("nvmlDeviceGetPciInfo_v3", handle);
    }

    Gpu.Mode mode() {
        return switch (nvml.integer("nvmlDeviceGetComputeMode", handle).orElse(0)) {
            case 1, 3 -> Gpu.Mode.EXCLUSIVE;
            case 2 -> Gpu.Mode.PROHIBITED;
            default -> Gpu.Mode.DEFAULT;
        };
    }

    boolean isInMigMode() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment current = arena.allocate(ValueLayout.JAVA_INT);
            return nvml.fill("nvmlDeviceGetMigMode", arena.allocate(ValueLayout.JAVA_INT), handle, current.address())
                            == Nvml.SUCCESS
                    && current.get(ValueLayout.JAVA_INT, 0) == 1;
        }
    }

    /** Slices' numbers may have gaps. */
    List<Optional<NvmlDevice>> slices() {
        List<Optional<NvmlDevice>> slices = new ArrayList<>();
        int most = nvml.integer("nvmlDeviceGetMaxMigDeviceCount", handle).orElse(0);
        for (int slice = 0; slice < most; slice++) {
            long found = nvml.word("nvmlDeviceGetMigDeviceHandleByIndex", handle, slice)
                    .orElse(0);
            slices.add(found == 0 ? Optional.empty() : Optional.of(new NvmlDevice(nvml, found)));
        }
        return slices;
    }

    /** As nvidia-smi counts it: the second version of the call leaves the driver's own reserve out of "used". */
    Optional<Memory> memory() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment info = arena.allocate(MEMORY_V2_BYTES, Long.BYTES);
            info.set(ValueLayout.JAVA_INT, 0, 2 << 24 | MEMORY_V2_BYTES);
            if (nvml.fill("nvmlDeviceGetMemoryInfo_v2", info, handle) == Nvml.SUCCESS) {
                return memory(info.get(ValueLayout.JAVA_LONG, 32), info.get(ValueLayout.JAVA_LONG, 8));
            }
            return nvml.fill("nvmlDeviceGetMemoryInfo", info, handle) == Nvml.SUCCESS
                    ? memory(info.get(ValueLayout.JAVA_LONG, 16), info.get(ValueLayout.JAVA_LONG, 0))
                    : Optional.empty();
        }
    }

    private static Optional<Memory> memory(long used, long total) {
        return total <= 0 ? Optional.empty() : Optional.of(new Memory(used < 0 ? null : used, total, null));
    }

    /** Under MPS the first list has the server, and the second its clients. */
    List<GpuProcess> processes() {
        List<GpuProcess> all = new ArrayList<>(processes(COMPUTING).orElse(List.of()));
        all.addAll(processes(MPS_CLIENTS).orElse(List.of()));
        return all;
    }

    /** Empty if the driver doesn't give that list. */
    Optional<List<GpuProcess>> processes(String function) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment count = arena.allocate(ValueLayout.JAVA_INT);
            // Processes come and go between the call that asks for more room and the next.
            for (int room = 64, tries = 0;
                    tries < 4;
                    room = 2 * Math.max(room, count.get(ValueLayout.JAVA_INT, 0)), tries++) {
                MemorySegment infos = arena.allocate((long) room * PROCESS_BYTES, Long.BYTES);
                count.set(ValueLayout.JAVA_INT, 0, room);
                int status = nvml.fill(function, infos, handle, count.address());
                if (status != Nvml.INSUFFICIENT_SIZE) {
                    return status == Nvml.SUCCESS
                            ? Optional.of(processes(infos, Math.min(room, count.get(ValueLayout.JAVA_INT, 0))))
                            : Optional.empty();
                }
            }
            return Optional.empty();
        }
    }

    private static List<GpuProcess> processes(MemorySegment infos, int count) {
        List<GpuProcess> processes = new ArrayList<>();
        for (long offset = 0; offset < (long) count * PROCESS_BYTES; offset += PROCESS_BYTES) {
            long used = infos.get(ValueLayout.JAVA_LONG, offset + 8);
            processes.add(new GpuProcess(infos.get(ValueLayout.JAVA_INT, offset), used == NOT_AVAILABLE ? null : used));
        }
        return processes;
    }

    /** Its active NVLinks to GPUs and switches, at their nominal speed. */
    List<Link> links(PciAddress own) {
        List<Link> links = new ArrayList<>();
        for (int link = 0; link < MOST_LINKS; link++) {
            if (nvml.integer("nvmlDeviceGetNvLinkState", handle, link).orElse(0) != 1) {
                continue;
            }
            int speed = nvml.integer("nvmlDeviceGetNvLinkVersion", handle, link).orElse(0) >= NVLINK_VERSION_5
                    ? 50_000
                    : 25_000;
            int remote = nvml.integer("nvmlDeviceGetNvLinkRemoteDeviceType", handle, link)
                    .orElse(REMOTE_GPU);
            if (remote == REMOTE_SWITCH) {
                links.add(new Link(own.card(), null, speed));
            } else if (remote == REMOTE_GPU) {
                pci("nvmlDeviceGetNvLinkRemotePciInfo_v2", handle, link)
                        .ifPresent(peer -> links.add(new Link(own.card(), peer.card(), speed)));
            }
        }
        return links;
    }

    private Optional<PciAddress> pci(String function, long... arguments) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment info = arena.allocate(PCI_INFO_BYTES + 1, Integer.BYTES);
            return nvml.fill(function, info, arguments) == Nvml.SUCCESS
                    ? Optional.of(PciAddress.parse(info.getString(PCI_BUS_ID_OFFSET)))
                    : Optional.empty();
        } catch (IllegalArgumentException _) {
            return Optional.empty();
        }
    }
}
