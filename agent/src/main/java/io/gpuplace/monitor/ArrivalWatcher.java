package io.gpuplace.monitor;

import io.gpuplace.base.Refusal;
import io.gpuplace.placement.claim.Claim;
import io.gpuplace.placement.claim.ClaimStore;
import io.gpuplace.placement.claim.StoredClaim;
import io.gpuplace.system.linux.ExitWatcher;
import io.gpuplace.system.linux.Proc;
import io.gpuplace.system.node.LocalNode;
import io.gpuplace.system.state.UserFolder;
import java.io.IOException;
import java.nio.file.Path;
import java.nio.file.StandardWatchEventKinds;
import java.nio.file.WatchEvent;
import java.nio.file.WatchKey;
import java.nio.file.WatchService;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.logging.Logger;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Has a rank watched from the moment that it takes its slot, since many a rank fails before the next sample. It also tells
 * of an allocation's end, which is no process's, and for whose report the epilog may be waiting.
 */
final class ArrivalWatcher implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger(ArrivalWatcher.class.getName());
    /** A user's folder, a claim or an arrival. */
    private static final Pattern OF_RANKS = Pattern.compile("gpuplace-.*|.*\\.(claim|rank)");

    private static final Duration MIN_PAUSE = Duration.ofMillis(50);
    /** Each reading is paid for with a rest this many times as long, so that no user can keep it busy. */
    private static final int PAUSE_FACTOR = 20;
    /** How much rest it may have in hand, so that a few slow readings hide no job. */
    private static final Duration MAX_CREDIT = Duration.ofSeconds(20);
    /** A folder that a cleaner has removed tells of nothing more, so they are all looked for again this often. */
    private static final Duration MAX_WAIT = Duration.ofMinutes(1);

    private final ClaimStore claims;
    private final ExitWatcher exits;
    private final Runnable onAllocationEnd;
    private final Proc proc;
    private Set<Path> endedAllocations = Set.of();
    private final Thread thread =
            Thread.ofPlatform().daemon().name("arrival-watcher").unstarted(this::run);

    ArrivalWatcher(LocalNode node, ExitWatcher exits, Runnable onAllocationEnd) {
        this.onAllocationEnd = onAllocationEnd;
        this.exits = exits;
        proc = node.proc();
        claims = new ClaimStore(node.stateDirectory());
        thread.start();
    }

    private void run() {
        Path root = claims.directory().root();
        try (WatchService changes = root.getFileSystem().newWatchService()) {
            long restedAt = System.nanoTime() - MAX_CREDIT.toNanos();
            while (true) {
                long began = System.nanoTime();
                register(root, changes, StandardWatchEventKinds.ENTRY_CREATE);
                for (UserFolder folder : claims.directory().userFolders()) {
                    register(
                            folder.path(),
                            changes,
                            StandardWatchEventKinds.ENTRY_CREATE,
                            StandardWatchEventKinds.ENTRY_MODIFY);
                }
                List<StoredClaim> current = claims.current(_ -> {});
                watchHolders(current);
                noteEndedAllocations(current);
                long now = System.nanoTime();
                restedAt = Math.max(restedAt, now - MAX_CREDIT.toNanos()) + PAUSE_FACTOR * (now - began);
                // A reading also seems long if the agent was stopped in the middle of it.
                restedAt = Math.min(restedAt, now + MAX_CREDIT.toNanos());
                Thread.sleep(Duration.ofNanos(Math.max(MIN_PAUSE.toNanos(), restedAt - now)));
                awaitChange(changes);
            }
        } catch (IOException failure) {
            LOG.warning("warning: " + root + " can't be watched, so the ends of short jobs will be estimates: "
                    + Refusal.reason(failure));
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        }
    }

    private static void register(Path folder, WatchService changes, WatchEvent.Kind<?>... kinds) {
        try {
            folder.register(changes, kinds);
        } catch (IOException _) {
            // It is gone or private. If it has ranks, a sample will find them.
        }
    }

    private void watchHolders(List<StoredClaim> current) {
        String namespace = proc.pidNamespace(proc.self().pid());
        for (StoredClaim stored : current) {
            for (Claim.RankSlot claimed : stored.claim().slots()) {
                if (claimed.holder() != null
                        && stored.claim().header().pidNamespace().equals(namespace)) {
                    exits.watch(claimed.holder());
                }
            }
        }
    }

    private void noteEndedAllocations(List<StoredClaim> current) {
        Set<Path> ended = current.stream()
                .filter(stored -> stored.claim().header().onBehalfOf() != null
                        && stored.claim().header().pod() == null
                        && stored.claim().slots().stream().allMatch(Claim.RankSlot::released))
                .map(StoredClaim::file)
                .collect(Collectors.toSet());
        if (!endedAllocations.containsAll(ended)) {
            onAllocationEnd.run();
        }
        endedAllocations = ended;
    }

    private static void awaitChange(WatchService changes) throws InterruptedException {
        long deadline = System.nanoTime() + MAX_WAIT.toNanos();
        boolean changed = false;
        while (deadline - System.nanoTime() > 0) {
            WatchKey key = changes.poll(changed ? 0 : deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
            if (key == null) {
                return;
            }
            for (WatchEvent<?> event : key.pollEvents()) {
                // An event without a name stands for some that were lost.
                changed |= event.context() == null
                        || OF_RANKS.matcher(event.context().toString()).matches();
            }
            changed |= !key.reset();
        }
    }

    @Override
    public void close() {
        thread.interrupt();
    }
}
