package io.gpuplace.cli.check;

import io.gpuplace.api.CheckResult;
import io.gpuplace.api.CoordinatorClient;
import io.gpuplace.api.CoordinatorException;
import io.gpuplace.api.Finding;
import io.gpuplace.api.GpuReading;
import io.gpuplace.api.ModelSpeed;
import io.gpuplace.base.Line;
import io.gpuplace.base.Refusal;
import io.gpuplace.base.settings.Settings;
import io.gpuplace.check.Measurements;
import io.gpuplace.check.RankGpu;
import io.gpuplace.check.RankGroup;
import io.gpuplace.machine.GpuDevice;
import io.gpuplace.placement.PlacementPublisher;
import io.gpuplace.placement.collective.PlacedRank;
import io.gpuplace.system.gpu.GpuSample;
import io.gpuplace.system.node.LocalNode;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Judges the speed of a GPU that has no other of its model in the job: by its PCIe link, and by that model in the fleet. */
final class LoneGpus {
    /** What one lane carries, by generation from 1. */
    private static final double[] LANE_GBPS = {0.25, 0.5, 0.985, 1.97, 3.94, 7.56};

    /** A sound link reaches about 85% of its rate, and half of that behind an older switch that a guest can't see. */
    private static final double MIN_OF_LINK = 1 / 3.0;

    private static final double MIN_OF_FLEET = 0.7;
    private static final int MIN_FLEET = 3;
    private static final Duration TIMEOUT = Duration.ofSeconds(3);

    private LoneGpus() {}

    /** Collective. Each rank judges its own GPUs, and all get the warnings. */
    static List<Finding> judge(PlacedRank rank, RankGroup group, Settings settings, CheckResult memory) {
        List<RankGpu> all =
                group
                        .allgather(rank.slot().gpus().stream()
                                .map(gpu -> group.self().on(gpu).toLine())
                                .toList())
                        .stream()
                        .map(RankGpu::fromLine)
                        .toList();
        List<Line> own = new ArrayList<>();
        for (RankGpu gpu : all) {
            List<RankGpu> alike = all.stream()
                    .filter(other -> other.kind().equals(gpu.kind()))
                    .toList();
            boolean lone = alike.getFirst().equals(gpu)
                    && alike.stream().allMatch(other -> other.gpu().equals(gpu.gpu()));
            if (lone && gpu.rank() == group.rank() && !group.location().simulated()) {
                String uuid = gpu.gpu().uuid().text();
                Map<?, ?> row = rowOf(memory, uuid);
                Stream.of(byLink(row, linkOf(rank.localNode(), gpu.gpu())), byFleet(row, fleetOf(settings, gpu.gpu())))
                        .flatMap(Optional::stream)
                        .forEach(evidence -> own.add(gpu.toLine().with("evidence", evidence)));
            }
        }
        return group.allgather(own).stream()
                .map(line -> {
                    RankGpu gpu = RankGpu.fromLine(line);
                    return Finding.warning(
                                    "slow-gpu", "memory: " + gpu.label() + " reaches " + line.text("evidence") + ".")
                            .onNode(gpu.node())
                            .onGpu(gpu.gpu().uuid().text())
                            .onRank(gpu.rank());
                })
                .toList();
    }

    private static Map<?, ?> rowOf(CheckResult memory, String uuid) {
        for (Object row : memory.figures().get("ranks") instanceof List<?> rows ? rows : List.of()) {
            if (row instanceof Map<?, ?> figures && uuid.equals(figures.get("gpu"))) {
                return figures;
            }
        }
        return Map.of();
    }

    static Optional<String> byLink(Map<?, ?> row, GpuReading.@Nullable Pcie link) {
        if (link == null
                || link.width() == null
                || link.maxGeneration() == null
                || link.maxGeneration() > LANE_GBPS.length) {
            return Optional.empty();
        }
        double rate = link.width() * LANE_GBPS[link.maxGeneration() - 1];
        return Stream.of(
                        Map.entry("hostToDeviceGBps", "from host to device"),
                        Map.entry("deviceToHostGBps", "from device to host"))
                .filter(copy -> row.get(copy.getKey()) instanceof Double speed && speed < MIN_OF_LINK * rate)
                .map(copy -> row.get(copy.getKey()) + " GB/s " + copy.getValue() + ", where its " + link.width()
                        + " lanes of PCIe " + link.maxGeneration() + " carry " + Math.round(rate))
                .findFirst();
    }

    static Optional<String> byFleet(Map<?, ?> row, @Nullable ModelSpeed fleet) {
        Double usual = fleet == null || fleet.gpus() < MIN_FLEET ? null : fleet.onDeviceGBps();
        return fleet != null
                        && usual != null
                        && row.get("onDeviceGBps") instanceof Double speed
                        && speed < MIN_OF_FLEET * usual
                ? Optional.of(Measurements.text(speed) + " GB/s on the device, where the fleet's " + fleet.gpus()
                        + " others of its model reach " + Measurements.text(usual))
                : Optional.empty();
    }

    /** Null for a MIG slice, which has only a share of its card's link. */
    private static GpuReading.@Nullable Pcie linkOf(LocalNode node, GpuDevice gpu) {
        for (int card = 0; card < node.driver().countCards(); card++) {
            try {
                for (GpuSample sample : node.driver().readCard(card, false)) {
                    if (sample.gpu().equals(gpu)) {
                        return sample.reading().pcie();
                    }
                }
            } catch (Refusal _) {
                // That is another card, or a fault that the workloads have met too.
            }
        }
        return null;
    }

    private static @Nullable ModelSpeed fleetOf(Settings settings, GpuDevice gpu) {
        URI address = PlacementPublisher.address(settings).orElse(null);
        if (address == null) {
            return null;
        }
        try (CoordinatorClient client = PlacementPublisher.client(settings, address, TIMEOUT, 1)) {
            return client.modelSpeed(gpu.model(), gpu.uuid().text());
        } catch (CoordinatorException | Refusal _) {
            // Publishing the result says what is wrong with the coordinator.
            return null;
        }
    }
}
