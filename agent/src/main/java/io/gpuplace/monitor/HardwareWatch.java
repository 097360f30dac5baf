package io.gpuplace.monitor;

import io.gpuplace.api.Finding;
import io.gpuplace.api.GpuReading;
import io.gpuplace.api.internal.HardwareFindings;
import io.gpuplace.machine.GpuDevice;
import io.gpuplace.machine.PciAddress;
import io.gpuplace.monitor.collect.DriverCollector;
import io.gpuplace.monitor.collect.GpuRegistry;
import io.gpuplace.monitor.collect.Sample;
import io.gpuplace.monitor.collect.XidCollector;
import io.gpuplace.monitor.store.AgentStore;
import io.gpuplace.system.gpu.GpuDriver;
import io.gpuplace.system.node.LocalNode;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Applies the resident agent's hardware rules for as long as a test runs, and sums up what it saw of each card. */
public final class HardwareWatch implements AutoCloseable {
    private static final Duration INTERVAL = Duration.ofSeconds(2);

    /** These come and go with the load, so they count only if they show in this share of the samples. */
    private static final Set<String> SLOWDOWNS = Set.of("thermal-slowdown", "power-brake", "hardware-slowdown");

    private static final int LASTING_PERCENT = 10;

    private final DriverCollector driver;
    private final XidCollector xids = new XidCollector(InstantSource.system(), () -> {});
    private final GpuRegistry gpus;
    private final Map<PciAddress, Summary> cards = new ConcurrentHashMap<>();
    private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor(
            Thread.ofPlatform().daemon().name("hardware-watch").factory());

    /**
     * One card so far.
     *
     * @param slowedSamples those in which heat or the hardware held its clocks down
     * @param slowdown the last finding about that
     * @param fault the first finding about anything else
     */
    public record Summary(
            int samples,
            int slowedSamples,
            @Nullable Integer maxCelsius,
            @Nullable Double maxWatts,
            @Nullable Finding slowdown,
            @Nullable Finding fault) {
        static final Summary NONE = new Summary(0, 0, null, null, null, null);

        public int slowedPercent() {
            return 100 * slowedSamples / Math.max(1, samples);
        }

        /** Why the card is not fit for service, by all samples so far. */
        public Optional<Finding> verdict() {
            return Optional.ofNullable(fault != null || slowedPercent() < LASTING_PERCENT ? fault : slowdown);
        }

        Summary with(GpuReading reading, List<Finding> findings) {
            Optional<Finding> slowed = findings.stream()
                    .filter(finding -> SLOWDOWNS.contains(finding.code()))
                    .findFirst();
            Optional<Finding> other = findings.stream()
                    .filter(finding -> !SLOWDOWNS.contains(finding.code()))
                    .findFirst();
            return new Summary(
                    samples + 1,
                    slowedSamples + (slowed.isPresent() ? 1 : 0),
                    max(maxCelsius, reading.temperatureCelsius()),
                    max(maxWatts, reading.powerWatts()),
                    slowed.orElse(slowdown),
                    fault == null ? other.orElse(null) : fault);
        }

        private static <T extends Comparable<T>> @Nullable T max(@Nullable T old, @Nullable T next) {
            return old == null || (next != null && next.compareTo(old) > 0) ? next : old;
        }
    }

    /** Takes the first sample before it returns. */
    public HardwareWatch(LocalNode node) {
        driver = new DriverCollector(node::openDriver, xids, () -> false, INTERVAL, GpuDriver.HUNG_AFTER);
        gpus = new GpuRegistry(AgentStore.detached(node), node.proc().bootId());
        sample();
        var _ = timer.scheduleWithFixedDelay(
                this::sample, INTERVAL.toMillis(), INTERVAL.toMillis(), TimeUnit.MILLISECONDS);
    }

    /** Of the card, also for a MIG slice. */
    public Summary of(GpuDevice gpu) {
        return cards.getOrDefault(gpu.pci(), Summary.NONE);
    }

    private synchronized void sample() {
        Sample sample = new Sample();
        sample.run("driver", driver);
        sample.run("xids", xids);
        sample.run("gpus", gpus);
        List<Finding> faults = gpus.hardwareFindings().stream()
                .filter(HardwareFindings::makesUnwell)
                .toList();
        List<GpuDevice> devices = gpus.devices();
        List<GpuReading> readings = gpus.readings(faults);
        for (int i = 0; i < devices.size(); i++) {
            GpuReading reading = readings.get(i);
            if (reading.parent() == null) {
                List<Finding> own = faults.stream()
                        .filter(fault -> reading.uuid().equals(fault.gpu()))
                        .toList();
                cards.put(devices.get(i).pci(), of(devices.get(i)).with(reading, own));
            }
        }
    }

    /** Takes a last sample. */
    @Override
    public void close() {
        timer.close();
        sample();
    }
}
