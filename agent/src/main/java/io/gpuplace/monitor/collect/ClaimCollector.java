package io.gpuplace.monitor.collect;

import io.gpuplace.api.AllocationRef;
import io.gpuplace.base.Text;
import io.gpuplace.job.JobKey;
import io.gpuplace.monitor.rules.NodeFindings;
import io.gpuplace.monitor.store.AgentStore;
import io.gpuplace.placement.claim.Claim;
import io.gpuplace.placement.claim.ClaimLiveness;
import io.gpuplace.placement.claim.ClaimStore;
import io.gpuplace.placement.claim.StoredClaim;
import io.gpuplace.system.node.LocalNode;
import io.gpuplace.system.state.UserFileReader;
import io.gpuplace.system.state.UserFolder;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** Reads the node's claims. A live one is passed on in every sample, and an ended one only once, even across restarts. */
public final class ClaimCollector implements Collector {
    private static final String FILE = "forwarded";
    private static final String VERSION = "forwarded version=1";
    /** Modification times are coarse: a folder that changed this recently may change again and keep its time. */
    private static final long SETTLING_MILLIS = 1000;

    private final LocalNode node;
    private final ClaimStore claimStore;
    private final AgentStore store;
    private final String bootId;
    private final String pidNamespace;
    private final Set<String> forwarded = new TreeSet<>();
    private final Map<Long, String> userNames = new HashMap<>();
    private final Set<String> skippedEnded = new TreeSet<>();

    /** The ended claims of the last sample, which count as passed on only once its jobs have been made. */
    private final Set<String> inFlight = new HashSet<>();

    private Set<String> endedNames = Set.of();
    private Map<Path, Long> endedTimes = Map.of();
    private boolean changed;

    /**
     * A claim and its state.
     *
     * @param name as its processes have it in their variables
     * @param needsReporting false for an ended claim that an earlier sample has passed on
     * @param hasOwnPids whether its pids are the agent's too, and not a container's or an earlier boot's
     */
    record Entry(String name, Claim claim, UserFolder folder, JobKey job, boolean needsReporting, boolean hasOwnPids) {
        Launch launch() {
            return Launch.of(job, claim.header());
        }
    }

    public ClaimCollector(LocalNode node, InstantSource clock, AgentStore store) {
        this.node = node;
        this.store = store;
        bootId = node.proc().bootId();
        pidNamespace = node.proc().pidNamespace(node.proc().self().pid());
        claimStore = new ClaimStore(node.stateDirectory(), new ClaimLiveness(node.proc(), clock));
        store.read(FILE, text -> text.lines().toList())
                .filter(lines -> !lines.isEmpty() && lines.getFirst().equals(VERSION))
                .ifPresent(lines -> forwarded.addAll(lines.subList(1, lines.size())));
    }

    @Override
    public void collect(Sample sample) {
        boolean mustRepeat = !inFlight.isEmpty();
        inFlight.clear();
        endedTimes = mustRepeat ? Map.of() : endedTimes;
        Set<String> skipped = new TreeSet<>();
        Map<String, StoredClaim> claims = new HashMap<>();
        // Current claims first, so that one which moves to the ended folder meanwhile is not missed.
        claimStore.confirmed(skipped::add).forEach(stored -> claims.put(name(stored), stored));
        // Ended claims are read only to be passed on, which a detached reader never does.
        if (!store.isDetached() && haveEndedChanged()) {
            sample.droppedClaims = claimStore.ended().dropped();
            skippedEnded.clear();
            endedNames = new HashSet<>();
            for (StoredClaim stored : claimStore.ended().read(skippedEnded::add, this::noteIfForwarded)) {
                endedNames.add(name(stored));
                claims.put(name(stored), stored);
                if (isOnThisNode(stored)) {
                    inFlight.add(name(stored));
                }
            }
        }
        skipped.addAll(skippedEnded);
        if (!skipped.isEmpty()) {
            sample.raise(NodeFindings.stateFilesSkipped(skipped));
        }
        for (String name : List.copyOf(forwarded)) {
            if (!claims.containsKey(name) && !endedNames.contains(name)) {
                changed |= forwarded.remove(name);
                sample.goneClaims.merge(Text.split(name, '/').getFirst(), 1L, Long::sum);
            }
        }
        List<StoredClaim> open = claims.values().stream()
                .filter(stored -> !forwarded.contains(name(stored)))
                .toList();
        addHoldings(open, sample);
        List<StoredClaim> again = readAgainForLateRanks(open, sample.holdings.keySet());
        again.forEach(stored -> claims.put(name(stored), stored));
        addHoldings(again, sample);
        sample.claims = claims.values().stream()
                .filter(this::isOnThisNode)
                .filter(this::mayNameItsAllocation)
                .sorted(Comparator.comparing(
                                (StoredClaim stored) -> stored.claim().header().startedAt())
                        .thenComparing(StoredClaim::file))
                .map(stored -> entry(stored, sample.holdings.keySet()))
                .toList();
    }

    private boolean noteIfForwarded(UserFileReader.UserFile ended) {
        String name = name(ended.folder().uid(), ended.path());
        if (forwarded.contains(name)) {
            endedNames.add(name);
        }
        return forwarded.contains(name);
    }

    private void addHoldings(List<StoredClaim> claims, Sample sample) {
        claimStore.liveness().holdings(claims).forEach(holding -> sample.holdings.put(holding.claimed(), holding));
    }

    /**
     * A rank may have arrived, and its launcher ended, between the reading of a claim and the look at its processes. The
     * claim then seems to have ended without that rank, and would not be passed on again.
     */
    private List<StoredClaim> readAgainForLateRanks(List<StoredClaim> claims, Set<Claim.RankSlot> heldSlots) {
        Set<String> names = claims.stream()
                .filter(this::isOnThisNode)
                .filter(stored -> stored.claim().slots().stream().noneMatch(heldSlots::contains))
                .filter(stored ->
                        stored.claim().slots().stream().anyMatch(slot -> slot.holder() == null && !slot.released()))
                .map(ClaimCollector::name)
                .collect(Collectors.toSet());
        List<StoredClaim> again = new ArrayList<>();
        if (!names.isEmpty()) {
            claimStore.current(_ -> {}).stream()
                    .filter(stored -> names.remove(name(stored)))
                    .forEach(again::add);
        }
        if (!names.isEmpty()) {
            claimStore.ended().read(_ -> {}).stream()
                    .filter(stored -> names.remove(name(stored)))
                    .forEach(again::add);
        }
        return again;
    }

    private Entry entry(StoredClaim stored, Set<Claim.RankSlot> heldSlots) {
        Claim claim = stored.claim();
        boolean alreadyForwarded = forwarded.contains(name(stored));
        if (claim.slots().stream().noneMatch(heldSlots::contains) && !alreadyForwarded) {
            inFlight.add(name(stored));
        }
        JobKey job = new JobKey(claim.header().id(), claim.header().launch(), userName(stored));
        boolean hasOwnPids = claim.header().bootId().equals(bootId)
                && claim.header().pidNamespace().equals(pidNamespace);
        return new Entry(stored.name(), claim, stored.folder(), job, !alreadyForwarded, hasOwnPids);
    }

    private boolean isOnThisNode(StoredClaim stored) {
        return stored.claim().header().isOn(node.name(), node.isSimulated());
    }

    /** A step of a Kubernetes job joins it whoever its user is, so only the agent's own word for that counts. */
    private boolean mayNameItsAllocation(StoredClaim stored) {
        AllocationRef allocation = stored.claim().header().allocation();
        return allocation == null
                || !allocation.scheduler().equals(AllocationRef.KUBERNETES)
                || stored.isRoots()
                || stored.owner() == claimStore.directory().uid();
    }

    /** To be called when the last sample's claims have become jobs. Without it, the next sample passes them on again. */
    public void markForwarded() {
        changed |= forwarded.addAll(inFlight);
        inFlight.clear();
    }

    /** Each user keeps hundreds of ended claims, too many to read at every sample. */
    private boolean haveEndedChanged() {
        Map<Path, Long> times = new HashMap<>();
        for (UserFolder folder : claimStore.directory().userFolders()) {
            times.put(folder.path(), folder.modifiedMillis("ended"));
        }
        boolean differs = !times.equals(endedTimes);
        times.values().removeIf(time -> Math.abs(System.currentTimeMillis() - time) < SETTLING_MILLIS);
        endedTimes = times;
        return differs;
    }

    /** Cached, since a look-up may go to a directory service. */
    private String userName(StoredClaim stored) {
        return stored.folder().isRoots()
                ? stored.ownerName()
                : userNames.computeIfAbsent(stored.owner(), _ -> stored.ownerName());
    }

    private static String name(StoredClaim stored) {
        return name(stored.owner(), stored.file());
    }

    private static String name(long owner, Path file) {
        return Text.printable(owner + "/" + file.getFileName());
    }

    public void save() {
        if (changed) {
            store.write(FILE, VERSION + "\n" + String.join("\n", forwarded));
        }
        changed = false;
    }
}
