package io.gpuplace.placement.run;

import io.gpuplace.api.Finding;
import io.gpuplace.base.Line;
import io.gpuplace.base.Refusal;
import io.gpuplace.base.settings.Settings;
import io.gpuplace.job.RankContext;
import io.gpuplace.job.RankIdentity;
import io.gpuplace.machine.CpuSet;
import io.gpuplace.placement.PlacementRequest;
import io.gpuplace.placement.RankRequest;
import io.gpuplace.placement.claim.Arrivals;
import io.gpuplace.placement.claim.Claim;
import io.gpuplace.placement.claim.ClaimAllocator;
import io.gpuplace.placement.claim.ClaimStore;
import io.gpuplace.placement.claim.StoredClaim;
import io.gpuplace.plan.Slot;
import io.gpuplace.system.linux.ProcessId;
import io.gpuplace.system.node.LocalNode;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;

/** Plans a launch for {@code run}: places the rank whose shell started this JVM and, where it can, the node's other ranks. */
public final class LaunchPlanner {
    /** Findings that the user asked for, or can do nothing about. They go into the map but not onto the terminal. */
    private static final List<String> NOT_PRINTED = List.of("gpu-shared", "cores-shared");

    private final LocalNode node;
    private final Settings settings;
    private final RankContext context;
    private final PlacementRequest own;
    private final LocalRankResolver resolver;
    private final Optional<LaunchRendezvous> rendezvous;
    private final PlacementExporter exporter;
    private final Consumer<String> warnings;

    public LaunchPlanner(LocalNode node, Settings settings, Consumer<String> warnings) {
        Map<String, String> environment = settings.environment();
        this.node = node;
        this.settings = settings;
        this.warnings = warnings;
        context = RankContext.of(node, settings, holder(node, environment), RankIdentity.of(environment));
        rendezvous = LaunchRendezvous.of(environment, context.rank().launcher());
        own = PlacementRequest.of(node, settings, context);
        resolver = new LocalRankResolver(context, own, node, rendezvous);
        exporter = new PlacementExporter(settings, warnings);
    }

    /** The process that is being placed: the shell that started this JVM, or a task of Slurm's. */
    static ProcessId holder(LocalNode node, Map<String, String> environment) {
        String holder = environment.getOrDefault("_GPUPLACE_HOLDER", "");
        return holder.isEmpty() ? node.proc().self() : ProcessId.parse(holder);
    }

    /** Tells the node's waiting ranks to exit too, so that each needn't start a JVM and print the same message. */
    public static void shareRefusal(Map<String, String> environment) {
        try {
            RankIdentity rank = RankIdentity.of(environment);
            Map<Integer, List<String>> refusals = new TreeMap<>();
            LaunchRendezvous.of(environment, rank.launcher()).ifPresent(rendezvous -> {
                // Only those that wait for us now: one that comes later may find the node changed.
                rendezvous
                        .arrivals()
                        .keySet()
                        .forEach(localRank -> refusals.put(
                                localRank, new ShellDirectives().refuse().lines()));
                refusals.remove(rank.localRank());
                rendezvous.handOff(
                        rank.launcher().localRankVariable(), rank.localSize().isPresent() ? refusals : Map.of());
            });
        } catch (Refusal _) {
            // Without a rank there is no telling who the others are.
        }
    }

    public RankContext context() {
        return context;
    }

    /** Records the node's ranks on the GPUs and CPUs that they already have, and changes nothing about them. */
    public void record() {
        PlacementRequest request = resolver.resolve(true);
        Map<Integer, Line> arrivals =
                rendezvous.isEmpty() ? Map.of() : rendezvous.get().arrivals();
        List<Claim.RankSlot> slots = new ArrayList<>();
        for (RankRequest rank : request.ranks()) {
            Line arrival = arrivals.get(rank.localRank());
            ProcessId process =
                    rank.holder() != null || arrival == null ? rank.holder() : ProcessId.parse(arrival.text("holder"));
            CpuSet cpus = process == null
                    ? CpuSet.EMPTY
                    : node.affinity(process.pid()).orElse(CpuSet.EMPTY);
            slots.add(new Claim.RankSlot(
                    rank.localRank(),
                    rank.rank(),
                    new Slot(rank.grant().gpus(), cpus, List.of(), List.of()),
                    rank.holder(),
                    false));
        }
        Claim claim = new Claim(request.header().unplanned(), slots, List.of());
        var _ = deliver(
                ClaimAllocator.record(new ClaimStore(node.stateDirectory()), claim), _ -> new ShellDirectives());
    }

    /** Returns this rank's directives. */
    public List<String> place() {
        return place(new VisibleDevices(node, settings, context, own.mps()));
    }

    /** As {@link #place()}, but each program sees the GPUs that it would have seen without us. */
    public List<String> placeKeepingVisibleGpus() {
        return place(VisibleDevices.unchanged(node, settings, context));
    }

    private List<String> place(VisibleDevices visibleDevices) {
        RankEnvironment setup = new RankEnvironment(node, settings, context, visibleDevices);
        QueueTurn.Outcome outcome = reserveOrWait(resolver.resolve(exporter.any()));
        if (outcome instanceof QueueTurn.Reserved reserved
                && reserved.reservation().displacesRunningRank()) {
            reserved.reservation().withdraw();
            outcome = reserveOrWait(resolver.alone());
        }
        if (outcome instanceof QueueTurn.Asleep asleep) {
            return asleep.directives();
        }
        ClaimAllocator.Reservation reservation = ((QueueTurn.Reserved) outcome).reservation();
        Claim claim = reservation.claim();
        for (Finding finding : claim.findings()) {
            if (warnsOf(finding, context)) {
                warnings.accept(claim.header().node() + ": " + finding.message());
            }
        }
        return deliver(reservation, claimed -> {
            ShellDirectives directives = setup.of(claim, claimed);
            if (claimed.localRank() == context.rank().localRank()) {
                directives.set("GPUPLACE_RANK", context.rank().rank());
            }
            return directives;
        });
    }

    /** The others show only with --verbose. */
    static boolean warnsOf(Finding finding, RankContext context) {
        boolean expected = NOT_PRINTED.contains(finding.code())
                || (context.scheduler().grantsPartOfGpu() && finding.code().equals("gpu-busy"));
        return !finding.severity().equals(Finding.INFO) && !expected;
    }

    /** Publishes a claim, hands the other ranks their directives, and returns this rank's. */
    private List<String> deliver(
            ClaimAllocator.Reservation reservation, Function<Claim.RankSlot, ShellDirectives> setup) {
        exporter.send(reservation.claim());
        List<String> mine = List.of();
        Map<Integer, List<String>> others = new TreeMap<>();
        Path file = reservation.file();
        List<Path> files = file == null ? List.of() : reservation.claims().filesOf(file);
        for (Claim.RankSlot claimed : reservation.claim().slots()) {
            ShellDirectives directives = setup.apply(claimed);
            if (file != null && reservation.claim().header().planned()) {
                directives.set(StoredClaim.VARIABLE, StoredClaim.nameOf(file));
            }
            if (claimed.localRank() == context.rank().localRank()) {
                mine = directives.lines();
            } else if (!files.isEmpty() && (claimed.rank() != null || !exporter.any())) {
                // A rank whose number we don't know could not be published. It gets no directives, and so publishes
                // itself.
                for (Path copy : files.reversed()) {
                    directives.arrive(context.launcherProcess(), Arrivals.fileOf(copy, claimed.localRank()));
                }
                others.put(claimed.localRank(), directives.lines());
            }
        }
        rendezvous.ifPresent(place -> place.handOff(context.handOffVariable(), others));
        return mine;
    }

    private QueueTurn.Outcome reserveOrWait(PlacementRequest request) {
        return new QueueTurn(node, settings, request, rendezvous, warnings).take();
    }
}
