package io.gpuplace.placement.claim;

import io.gpuplace.system.linux.Libc;
import io.gpuplace.system.linux.Proc;
import io.gpuplace.system.linux.ProcessId;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Which slots are held: by the launcher until the rank arrives, then by the rank, and after it by its descendants. Claims
 * are judged together, so that one look at all processes serves however many there are.
 */
public final class ClaimLiveness {
    private static final String HOST_NAMESPACE = "pid:[4026531836]";
    /** How long a claim counts when its processes are in a pid namespace that we can't see. It is long enough for a job to start computing, which then shows on the GPU. */
    private static final Duration HIDDEN_NAMESPACE_GRACE = Duration.ofMinutes(5);

    private static final int MAX_CHILDLESS_REMEMBERED = 10_000;

    private final Proc proc;
    private final InstantSource clock;
    private final String bootId;
    private final String namespace;

    /** Whether /proc is mounted with hidepid, and shows us only our own user's processes. */
    private final boolean hidden;

    /** Ended ranks that had no descendants at an earlier look. They can never get any. */
    private final Set<String> childless = ConcurrentHashMap.newKeySet();

    public ClaimLiveness(Proc proc, InstantSource clock) {
        this.proc = proc;
        this.clock = clock;
        bootId = proc.bootId();
        namespace = proc.pidNamespace(proc.self().pid());
        hidden = proc.identify(1).isEmpty();
    }

    /** Whether that pid namespace is the one from which all processes can be seen. */
    public static boolean isOutermost(String pidNamespace) {
        return pidNamespace.equals(HOST_NAMESPACE);
    }

    /** Whether what root wrote in that pid namespace is the word of the node's root, and not a container's. Only the host can tell. */
    public static boolean isOfTheNode(String pidNamespace) {
        return isOutermost(pidNamespace)
                || !isOutermost(Proc.LIVE.pidNamespace(Proc.LIVE.self().pid()));
    }

    /** Every slot of these claims that is held. */
    public List<Holding> holdings(List<StoredClaim> claims) {
        List<Holding> slots = unreleased(claims);
        Set<ProcessId> inContainers = findInContainers(slots);
        List<Holding> held = new ArrayList<>();
        List<Holding> ended = new ArrayList<>();
        for (Holding slot : slots) {
            if (isRunning(slot, inContainers)) {
                held.add(slot);
            } else if (!slot.awaitsRank()) {
                ended.add(slot);
            }
        }
        if (!ended.isEmpty()) {
            held.addAll(heldByDescendants(ended));
        }
        return held;
    }

    /** Those of these claims of which no slot is held. */
    List<StoredClaim> notHeld(List<StoredClaim> claims) {
        Set<Path> held = new HashSet<>();
        for (Holding holding : holdings(claims)) {
            held.add(holding.stored().file());
        }
        List<StoredClaim> dead = new ArrayList<>(claims);
        dead.removeIf(stored -> held.contains(stored.file()));
        return dead;
    }

    private List<Holding> unreleased(List<StoredClaim> claims) {
        List<Holding> slots = new ArrayList<>();
        for (StoredClaim stored : claims) {
            for (Claim.RankSlot claimed : stored.claim().slots()) {
                if (!claimed.released() && isOfThisBoot(stored.claim().header())) {
                    slots.add(new Holding(stored, claimed, null));
                }
            }
        }
        return slots;
    }

    /** The processes that other pid namespaces' claims may mean, under the pids that they have there. */
    private Set<ProcessId> findInContainers(List<Holding> slots) {
        Set<Long> starts = new HashSet<>();
        for (Holding slot : slots) {
            if (!isInOurNamespace(slot.header())) {
                starts.add(slot.process().startTicks());
            }
        }
        Set<ProcessId> found = new HashSet<>();
        for (int pid : starts.isEmpty() ? List.<Integer>of() : proc.all().pids()) {
            ProcessId process = proc.identify(pid).orElse(null);
            if (process != null && starts.contains(process.startTicks())) {
                found.add(new ProcessId(proc.innermostPid(pid).orElse(-1), process.startTicks()));
            }
        }
        return found;
    }

    private boolean isRunning(Holding slot, Set<ProcessId> inContainers) {
        ProcessId process = slot.process();
        if (isInOurNamespace(slot.header())) {
            return proc.isAlive(process) || (hidden && isHiddenFromUs(process.pid()));
        }
        Duration age = Duration.between(slot.header().startedAt(), clock.instant());
        return inContainers.contains(process)
                || (isInHiddenNamespace(slot.header()) && age.abs().compareTo(HIDDEN_NAMESPACE_GRACE) < 0);
    }

    private List<Holding> heldByDescendants(List<Holding> ended) {
        if (childless.size() > MAX_CHILDLESS_REMEMBERED) {
            childless.clear();
        }
        Set<Long> users = new HashSet<>();
        long first = Long.MAX_VALUE;
        long last = 0;
        for (Holding slot : ended) {
            if (!childless.contains(key(slot))) {
                users.add(slot.stored().owner());
                first = Math.min(first, slot.process().startTicks());
                last = Math.max(last, slot.process().startTicks());
            }
        }
        if (users.isEmpty()) {
            return List.of();
        }
        Descendants descendants = new Descendants(proc, users, first, last);
        List<Holding> held = new ArrayList<>();
        for (Holding slot : ended) {
            ProcessId descendant =
                    childless.contains(key(slot)) ? null : descendants.of(slot, isInOurNamespace(slot.header()));
            if (descendant == null) {
                childless.add(key(slot));
            } else {
                held.add(new Holding(slot.stored(), slot.claimed(), descendant));
            }
        }
        return held;
    }

    private static String key(Holding slot) {
        return slot.stored().owner() + "/" + slot.name();
    }

    private boolean isInOurNamespace(Claim.Header header) {
        return header.pidNamespace().equals(namespace);
    }

    /** Whether the claim's processes may be living where we can't see them. */
    boolean isInHiddenNamespace(Claim.Header header) {
        return isOfThisBoot(header) && !isInOurNamespace(header) && !isOutermost(namespace);
    }

    boolean isOfThisBoot(Claim.Header header) {
        return header.bootId().equals(bootId);
    }

    /** Under hidepid the start time is hidden too, so a later process with that pid keeps the slot until the owner prunes it. */
    private boolean isHiddenFromUs(int pid) {
        return proc.command(pid).isEmpty() && Libc.isPidInUse(pid);
    }

    boolean isAlive(ProcessId process) {
        return proc.isAlive(process);
    }
}
