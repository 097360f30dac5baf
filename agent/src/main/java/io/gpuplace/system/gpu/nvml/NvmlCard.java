package io.gpuplace.system.gpu.nvml;

import io.gpuplace.api.GpuReading;
import io.gpuplace.api.Memory;
import io.gpuplace.base.Refusal;
import io.gpuplace.machine.GpuDevice;
import io.gpuplace.machine.GpuLink;
import io.gpuplace.system.gpu.GpuActivity;
import io.gpuplace.system.gpu.GpuProcess;
import io.gpuplace.system.gpu.GpuSample;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads one card's sensors. Most calls are a round trip to its firmware, so what can't change is asked only once. */
final class NvmlCard {
    private static final int GPU_SENSOR = 0;
    private static final int CORRECTED = 0;
    private static final int UNCORRECTED = 1;
    private static final int SINCE_DRIVER_LOAD = 0;
    /** The bits of {@code nvmlClocksEventReason*} that mean a limit was hit. The others mean a setting, or idling. */
    private static final long POWER_CAP = 0x4;

    private static final long HARDWARE = 0x8;
    private static final long THERMAL = 0x20 | 0x40;
    private static final long POWER_BRAKE = 0x80;

    /** Wear comes from errors, so while the counts of those stand still it is read only this seldom. */
    private static final int READS_PER_WEAR = 30;

    private final NvmlDevice device;
    private final NvmlActivity activity;
    private final NvmlRepair repair;
    private final Nvml nvml;
    private final long handle;
    private final GpuDevice gpu;
    private final @Nullable Integer maxGeneration;
    private final @Nullable Integer maxWidth;
    /** True on Grace, where the kernel manages the GPU's memory and keeps pages there that no process holds. */
    private final boolean isNumaNode;

    private final List<Integer> linkNumbers = new ArrayList<>();
    private List<GpuLink> links = List.of();
    private int activeLinks;
    private GpuReading.@Nullable Ecc lastEcc;
    private GpuReading.@Nullable Wear wear;
    private @Nullable String lastAction;
    private Set<Integer> wholeCardPids = Set.of();
    private int reads;

    NvmlCard(NvmlDevice device, int index) {
        this.device = device;
        nvml = device.nvml();
        handle = device.handle();
        repair = new NvmlRepair(nvml, handle);
        activity = new NvmlActivity(device);
        gpu = device.describe(index);
        maxGeneration = positive("nvmlDeviceGetMaxPcieLinkGeneration");
        maxWidth = positive("nvmlDeviceGetMaxPcieLinkWidth");
        isNumaNode = nvml.integer("nvmlDeviceGetNumaNodeId", handle).isPresent();
        for (int link = 0, limit = device.linkLimit(); link < limit; link++) {
            if (device.hasLink(link)) {
                linkNumbers.add(link);
            }
        }
    }

    boolean hasHandleOf(NvmlDevice other) {
        return handle == other.handle();
    }

    /** @throws Refusal if the card has failed */
    List<GpuSample> read(boolean withEnergy) {
        try {
            return readAll(withEnergy);
        } catch (Refusal failure) {
            if (!device.needsReset()) {
                throw failure;
            }
            GpuReading reading =
                    GpuSample.readingBuilder(gpu).recoveryAction("reset").build();
            return List.of(new GpuSample(gpu, reading, List.of(), false, links, null, null));
        }
    }

    private List<GpuSample> readAll(boolean withEnergy) {
        Memory memory = device.memory().orElse(null);
        if (memory == null) {
            device.requireNoFault();
        }
        Optional<List<GpuProcess>> processes = device.processes();
        boolean inMigMode = isInMigMode(processes.orElse(List.of()));
        GpuReading.Ecc ecc = ecc();
        String action = repair.recoveryAction();
        if (reads++ % READS_PER_WEAR == 0 || !Objects.equals(ecc, lastEcc) || !Objects.equals(action, lastAction)) {
            wear = repair.wear();
        }
        lastEcc = ecc;
        lastAction = action;
        GpuReading reading = GpuSample.readingBuilder(gpu)
                .memory(memory)
                .utilizationPercent(device.utilization())
                .temperatureCelsius(nvml.integer("nvmlDeviceGetTemperature", handle, GPU_SENSOR)
                        .orElse(null))
                .powerWatts(watts("nvmlDeviceGetPowerUsage"))
                .powerLimitWatts(watts("nvmlDeviceGetEnforcedPowerLimit"))
                .throttling(throttling())
                .ecc(ecc)
                .remappedRows(remappedRows())
                // A GPU that shares the host's memory, as GB10 does, is on no PCIe link and reports a placeholder.
                .pcie(memory == null && !inMigMode ? null : pcie())
                .nvlinks(nvlinks(inMigMode))
                // The driver suspends a card's registration under MIG, so one that had not ended never does.
                .nvlinkFabric(inMigMode ? null : NvmlFabric.read(nvml, handle))
                .recoveryAction(action)
                .wear(wear)
                .build();
        Long energy = withEnergy ? count("nvmlDeviceGetTotalEnergyConsumption", handle) : null;
        if (!inMigMode) {
            GpuActivity work = activity.read(processes.orElse(List.of()), reading.powerWatts());
            List<GpuProcess> living = withoutForgotten(processes.orElse(List.of()), work.percentByPid());
            return List.of(
                    new GpuSample(gpu, reading, living, isComplete(device, processes), links, energy, null, work));
        }
        List<GpuSample> samples = new ArrayList<>();
        samples.add(new GpuSample(gpu, reading, List.of(), false, links, energy, null));
        device.slices(gpu).forEach((slice, part) -> samples.add(readSlice(slice, part)));
        return samples;
    }

    /**
     * A rank's end prompts a sample, so its peers often end in the middle of one. The driver then has no figure for a process
     * that it has just listed, as if it had been idle. Only a second list tells the two apart.
     */
    private List<GpuProcess> withoutForgotten(List<GpuProcess> listed, @Nullable Map<Integer, Integer> percentByPid) {
        if (percentByPid == null || listed.stream().allMatch(process -> percentByPid.containsKey(process.pid()))) {
            return listed;
        }
        Set<Integer> known = new HashSet<>(percentByPid.keySet());
        device.processes().orElse(listed).forEach(process -> known.add(process.pid()));
        return listed.stream().filter(process -> known.contains(process.pid())).toList();
    }

    /** Asking takes half a millisecond, and the mode can't change under a process that has the whole card open. */
    private boolean isInMigMode(List<GpuProcess> processes) {
        List<Integer> pids = processes.stream().map(GpuProcess::pid).toList();
        Optional<Boolean> inMigMode =
                Collections.disjoint(pids, wholeCardPids) ? device.isInMigMode() : Optional.of(false);
        // A card lists its slices' processes too, so only the driver's plain "no" shows that these have all of it.
        wholeCardPids = inMigMode.orElse(true) ? Set.of() : Set.copyOf(pids);
        return inMigMode.orElse(false);
    }

    private GpuSample readSlice(GpuDevice slice, NvmlDevice part) {
        GpuReading reading = GpuSample.readingBuilder(slice)
                .parent(gpu.uuid().text())
                .memory(part.memory().orElse(null))
                .build();
        Optional<List<GpuProcess>> processes = part.processes();
        Integer instance =
                nvml.integer("nvmlDeviceGetGpuInstanceId", part.handle()).orElse(null);
        return new GpuSample(
                slice, reading, processes.orElse(List.of()), isComplete(part, processes), List.of(), null, instance);
    }

    private boolean isComplete(NvmlDevice part, Optional<List<GpuProcess>> processes) {
        return processes.isPresent() && !isNumaNode && !(processes.get().isEmpty() && part.hasGraphicsProcesses());
    }

    private @Nullable Double watts(String function) {
        Integer milliwatts = positive(function);
        return milliwatts == null ? null : milliwatts / 1000.0;
    }

    private @Nullable List<String> throttling() {
        Long bits = count("nvmlDeviceGetCurrentClocksEventReasons", handle);
        bits = bits == null ? count("nvmlDeviceGetCurrentClocksThrottleReasons", handle) : bits;
        if (bits == null) {
            return null;
        }
        List<String> reasons = new ArrayList<>();
        if ((bits & THERMAL) != 0) {
            reasons.add("thermal");
        }
        if ((bits & POWER_BRAKE) != 0) {
            reasons.add("power-brake");
        }
        if ((bits & HARDWARE) != 0 && reasons.isEmpty()) {
            reasons.add("hardware");
        }
        if ((bits & POWER_CAP) != 0) {
            reasons.add("power-cap");
        }
        return reasons;
    }

    private GpuReading.@Nullable Ecc ecc() {
        Long corrected = count("nvmlDeviceGetTotalEccErrors", handle, CORRECTED, SINCE_DRIVER_LOAD);
        Long uncorrected = count("nvmlDeviceGetTotalEccErrors", handle, UNCORRECTED, SINCE_DRIVER_LOAD);
        return corrected == null && uncorrected == null ? null : new GpuReading.Ecc(corrected, uncorrected);
    }

    private GpuReading.@Nullable RemappedRows remappedRows() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment results = arena.allocate(ValueLayout.JAVA_INT, 4);
            long first = results.address();
            if (nvml.call("nvmlDeviceGetRemappedRows", handle, first, first + 4, first + 8, first + 12)
                    != Nvml.SUCCESS) {
                return null;
            }
            int[] values = results.toArray(ValueLayout.JAVA_INT);
            return new GpuReading.RemappedRows(
                    values[0] < 0 ? null : values[0],
                    values[1] < 0 ? null : values[1],
                    values[2] < 0 ? null : values[2] != 0,
                    values[3] < 0 ? null : values[3] != 0);
        }
    }

    private GpuReading.@Nullable Pcie pcie() {
        Integer generation = positive("nvmlDeviceGetCurrPcieLinkGeneration");
        Integer width = positive("nvmlDeviceGetCurrPcieLinkWidth");
        return generation == null && width == null
                ? null
                : new GpuReading.Pcie(generation, maxGeneration, width, maxWidth);
    }

    /** MIG mode turns the links off. */
    private GpuReading.@Nullable NvLinks nvlinks(boolean inMigMode) {
        int active = (int) linkNumbers.stream().filter(device::isActive).count();
        if (active != activeLinks) {
            activeLinks = active;
            links = device.links(gpu.pci());
        }
        return linkNumbers.isEmpty() || (inMigMode && active == 0)
                ? null
                : new GpuReading.NvLinks(active, linkNumbers.size());
    }

    private @Nullable Integer positive(String function) {
        return nvml.integer(function, handle).filter(value -> value > 0).orElse(null);
    }

    /** All ones stand for "not available". */
    private @Nullable Long count(String function, long... arguments) {
        return nvml.word(function, arguments).filter(value -> value >= 0).orElse(null);
    }
}
