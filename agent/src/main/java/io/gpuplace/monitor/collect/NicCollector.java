package io.gpuplace.monitor.collect;

import io.gpuplace.base.Line;
import io.gpuplace.machine.Machine;
import io.gpuplace.machine.Nic;
import io.gpuplace.machine.PciAddress;
import io.gpuplace.monitor.rules.NicRules;
import io.gpuplace.monitor.store.AgentStore;
import io.gpuplace.plan.FabricRails;
import io.gpuplace.plan.NicFilter;
import io.gpuplace.system.linux.NicPorts;
import io.gpuplace.system.node.LocalNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * Watches the ports of the compute fabric. That is chosen as for a plan, but with every port at its best in this boot, so
 * that one which fails stays watched. Cards for storage and management, and ports without a cable, raise nothing.
 * A watched port that is down is remembered over a reboot, after which it would look uncabled.
 */
public final class NicCollector implements Collector {
    private static final String FILE = "nics";
    private static final int SAMPLES_PER_COUNT = 6;

    /** A card whose firmware hangs holds a read for a minute. The last readings stand meanwhile. */
    private static final Duration TIMEOUT = Duration.ofSeconds(2);

    private final @Nullable NicPorts sysfs;
    private final Machine host;
    private final NicFilter filter;
    private final AgentStore store;
    private final Line header;
    private final ExecutorService reader = Executors.newCachedThreadPool(
            Thread.ofPlatform().daemon().name("nic-poll").factory());
    private final Map<Key, TrackedPort> ports =
            new TreeMap<>(Comparator.comparing(Key::nic).thenComparingInt(Key::number));
    /** The watched ports, each with the GPUs that it is nearest to. */
    private final Map<Key, Set<PciAddress>> watched = new HashMap<>();

    private @Nullable Future<List<Reading>> pending;
    private String saved = "";
    private long polls;

    private record Key(String nic, int number) {}

    private record Wanted(Key port, PciAddress pci, Nic.Fabric fabric) {}

    /** @param otherNames for a port that sysfs no longer has, the devices that now stand for its PCI function */
    private record Reading(
            Wanted wanted,
            Optional<NicPorts.State> state,
            boolean counted,
            Optional<NicPorts.Counters> counters,
            List<String> otherNames) {}

    public NicCollector(LocalNode node, Machine host, NicFilter filter, AgentStore store) {
        sysfs = node.kernelRoot().map(root -> new NicPorts(root.resolve("sys"))).orElse(null);
        this.host = host;
        this.filter = filter;
        this.store = store;
        header = new Line("nics").with("boot", node.proc().bootId());
        var _ = store.read(FILE, this::restore).or(() -> store.readPersistent(FILE, this::restore));
    }

    @Override
    public void collect(Sample sample) {
        if (sysfs == null || (host.nics().isEmpty() && ports.isEmpty())) {
            return;
        }
        for (Reading reading : poll(sysfs)) {
            Key key = reading.wanted().port();
            PciAddress pci = reading.wanted().pci();
            if (isRenamed(reading)) {
                ports.remove(key);
                watched.remove(key);
            }
            reading.state()
                    .ifPresent(first -> ports.putIfAbsent(key, new TrackedPort(key.nic(), key.number(), pci, first)));
            TrackedPort port = ports.get(key);
            if (port != null) {
                port.recordState(reading.state());
                if (reading.counted()) {
                    port.recordCounters(reading.counters(), sample.time);
                }
            }
        }
        if (!ports.isEmpty() && !toText().equals(saved)) {
            chooseWatched();
            saved = toText();
            store.write(FILE, saved);
            store.writePersistent(FILE, saved);
        }
        List<NicRules.PortFacts> facts = new ArrayList<>();
        ports.forEach((key, port) -> {
            Set<PciAddress> nearGpus = watched.get(key);
            if (nearGpus != null) {
                facts.add(port.facts(nearGpus));
                sample.nics.add(port.reading());
            }
        });
        sample.nicFaults = NicRules.of(facts);
        sample.nicFaults.forEach(fault -> sample.findings.add(fault.finding()));
    }

    /** Not if it has taken another card's name: the numbers close up when the driver loads without one of its cards. */
    private boolean isRenamed(Reading reading) {
        PciAddress card = reading.wanted().pci().card();
        return !reading.otherNames().isEmpty()
                && ports.values().stream()
                        .noneMatch(other -> reading.otherNames().contains(other.nic())
                                && !other.pci().card().equals(card));
    }

    private List<Reading> poll(NicPorts source) {
        long wait = 0;
        if (pending == null) {
            Map<Key, Wanted> wanted = new HashMap<>();
            for (Nic nic : physicalNics()) {
                for (Nic.Port port : nic.ports()) {
                    Key key = new Key(nic.name(), port.number());
                    wanted.put(key, new Wanted(key, nic.pci(), port.fabric()));
                }
            }
            ports.forEach((key, port) ->
                    wanted.put(key, new Wanted(key, port.pci(), port.best().fabric())));
            boolean counted = polls++ % SAMPLES_PER_COUNT == 0;
            pending = reader.submit(() -> wanted.values().stream()
                    .map(port -> read(source, port, counted))
                    .toList());
            wait = TIMEOUT.toMillis();
        }
        try {
            List<Reading> readings = pending.get(wait, TimeUnit.MILLISECONDS);
            pending = null;
            return readings;
        } catch (TimeoutException _) {
            return List.of();
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
            return List.of();
        } catch (ExecutionException failure) {
            pending = null;
            throw new IllegalStateException(failure);
        }
    }

    private static Reading read(NicPorts source, Wanted wanted, boolean counted) {
        Key port = wanted.port();
        Optional<NicPorts.State> state = source.state(port.nic(), port.number(), wanted.fabric());
        return new Reading(
                wanted,
                state,
                counted,
                state.filter(_ -> counted).flatMap(now -> source.counters(port.nic(), port.number(), now.fabric())),
                state.isEmpty() ? source.otherNames(port.nic(), wanted.pci()) : List.of());
    }

    /** A virtual function shares its card's wire. */
    private List<Nic> physicalNics() {
        return host.nics().stream()
                .filter(nic -> nic.physicalFunction() == null)
                .toList();
    }

    private void chooseWatched() {
        List<Nic> atBest = new ArrayList<>();
        for (Nic nic : physicalNics()) {
            List<Nic.Port> own = ports.values().stream()
                    .filter(port -> port.nic().equals(nic.name()))
                    .map(TrackedPort::best)
                    .toList();
            if (!own.isEmpty()) {
                atBest.add(new Nic(nic.name(), nic.pci(), own, nic.pciMegabits(), null, true));
            }
        }
        Machine machine = host.withNics(atBest);
        List<Nic> rails = FabricRails.of(machine, filter);
        // A card that left the bus before this agent started is in no topology, and stays watched.
        watched.keySet()
                .removeIf(key -> filter.excludes(key.nic())
                        || atBest.stream().anyMatch(nic -> nic.name().equals(key.nic())));
        for (Nic rail : rails) {
            for (Nic.Port port : rail.isUp() ? rail.activePorts() : rail.ports().subList(0, 1)) {
                watched.put(new Key(rail.name(), port.number()), FabricRails.gpusNearest(machine, rail, rails));
            }
        }
    }

    private String toText() {
        List<Line> lines = new ArrayList<>(List.of(header));
        ports.forEach((key, port) -> lines.add(port.toLine().with("watched", watched.containsKey(key))));
        return Line.write(lines);
    }

    private boolean restore(String text) {
        List<Line> lines = Line.parseAll(text);
        boolean sameBoot = lines.getFirst().toString().equals(header.toString());
        for (Line line : lines.subList(1, lines.size())) {
            if (sameBoot || (line.flag("watched") && line.flag("down"))) {
                TrackedPort port = TrackedPort.fromLine(line);
                Key key = new Key(port.nic(), port.number());
                ports.put(key, port);
                if (line.flag("watched")) {
                    watched.put(key, Set.of());
                }
            }
        }
        return true;
    }
}
