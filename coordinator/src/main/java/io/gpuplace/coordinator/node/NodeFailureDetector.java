package io.gpuplace.coordinator.node;

import com.github.benmanes.caffeine.cache.Ticker;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.gpuplace.api.Finding;
import io.gpuplace.coordinator.finding.CoordinatorFindings;
import io.gpuplace.coordinator.finding.FindingRecorder;
import io.gpuplace.coordinator.http.ProblemException;
import io.gpuplace.coordinator.job.JobWriter;
import io.gpuplace.coordinator.job.PartRepository;
import io.gpuplace.coordinator.store.DatabaseStatus;
import io.gpuplace.coordinator.store.Transaction;
import io.gpuplace.coordinator.store.WriteQueue;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Service;

/**
 * Notices senders that have stopped: their nodes become silent and their jobs lost. Every replica does this, by its own
 * monotonic clock, so neither a step of the time of day nor another replica's wrong time changes anything.
 */
@Service
public final class NodeFailureDetector {
    private static final int NODES_PER_COMMIT = 100;
    private static final long PARSED_BYTES_PER_COMMIT = 16 << 20;

    /** How long a running job that no agent watches may go without a word from its sender. */
    private static final Duration ABANDONED_AFTER = Duration.ofMinutes(10);

    private final NodeRegistry registry;
    private final NodeRepository nodes;
    private final ReadingsRepository readings;
    private final JobWriter jobs;
    private final FindingRecorder findings;
    private final WriteQueue writes;
    private final DatabaseStatus databaseStatus;
    private final PartRepository parts;
    private final Ticker ticker;
    private final HardwareOwners owners;

    /** When this replica first saw each heartbeat that is still its parts' last. */
    private Map<PartRepository.Heartbeat, Long> heardAtTicks = Map.of();

    NodeFailureDetector(
            NodeRegistry registry,
            NodeRepository nodes,
            ReadingsRepository readings,
            JobWriter jobs,
            FindingRecorder findings,
            WriteQueue writes,
            DatabaseStatus databaseStatus,
            PartRepository parts,
            Ticker ticker,
            HardwareOwners owners) {
        this.registry = registry;
        this.nodes = nodes;
        this.readings = readings;
        this.jobs = jobs;
        this.findings = findings;
        this.writes = writes;
        this.databaseStatus = databaseStatus;
        this.parts = parts;
        this.ticker = ticker;
        this.owners = owners;
    }

    @Scheduled(fixedDelay = 500)
    public void detectSilentNodes() {
        while (registry.hasOverdue(databaseStatus.takesReportsSinceTicks(), ticker.read())) {
            // Another replica may have heard from them.
            readings.follow();
            changeSome(overdue(), this::markSilent);
        }
    }

    private Predicate<NodeState> overdue() {
        long since = databaseStatus.takesReportsSinceTicks();
        long now = ticker.read();
        return node -> node.isOverdue(since, now);
    }

    @Scheduled(initialDelayString = "5s", fixedDelayString = "1m")
    public synchronized void detectAbandonedJobs() {
        long upSince = databaseStatus.upSinceTicks();
        long now = ticker.read();
        heardAtTicks = parts.heartbeats().stream()
                .collect(Collectors.toMap(beat -> beat, beat -> heardAtTicks.getOrDefault(beat, now)));
        heardAtTicks.forEach((beat, heardAt) -> {
            if (Math.min(now - upSince, now - heardAt) >= ABANDONED_AFTER.toNanos()) {
                writes.repeatUntilDone(transaction -> jobs.markAbandonedLost(transaction, beat));
            }
        });
    }

    public void removeSilentSince(Instant before) {
        Predicate<NodeState> due =
                node -> node.isSilent() && node.readings().receivedAt().isBefore(before);
        boolean more;
        do {
            more = changeSome(due, node -> transaction -> remove(transaction, node));
        } while (more);
    }

    void remove(String name) {
        writes.run(transaction -> {
            NodeState node = nodes.current(transaction, name);
            if (node == null) {
                throw ProblemException.notFound("there is no node " + name);
            }
            remove(transaction, node);
        });
    }

    /** Prepares a change for some of the nodes that are due, and then commits them together. Returns whether there were any. */
    @SuppressWarnings("ReferenceEquality") // Every change makes a new state.
    @CanIgnoreReturnValue
    private boolean changeSome(Predicate<NodeState> due, Function<NodeState, Consumer<Transaction>> prepare) {
        List<Consumer<Transaction>> changes = new ArrayList<>();
        long bytes = 0;
        for (NodeState node : registry.all().filter(due).limit(NODES_PER_COMMIT).toList()) {
            if (bytes < PARSED_BYTES_PER_COMMIT) {
                bytes += node.readings().bytesWhenParsed();
                Consumer<Transaction> change = prepare.apply(node);
                changes.add(transaction -> {
                    // It may have reported meanwhile, here or to another replica.
                    if (nodes.current(transaction, node.name()) == node) {
                        change.accept(transaction);
                    }
                });
            }
        }
        if (!changes.isEmpty()) {
            writes.runUnthrottled(transaction -> changes.forEach(change -> change.accept(transaction)));
        }
        return !changes.isEmpty();
    }

    private Consumer<Transaction> markSilent(NodeState node) {
        var lastJobs = new JobReconciler(node.name(), node, null);
        NodeReadings last = node.readings().repacked(node.metadata().refused());
        List<Finding> before = node.metadata().findings();
        List<Finding> current = new ArrayList<>(before);
        current.add(CoordinatorFindings.nodeSilent(node.name(), node.readings().receivedAt()));
        return transaction -> {
            lastJobs.apply(transaction, jobs);
            jobs.markLostOn(transaction, node.name());
            List<Finding> open = findings.recordForHardware(transaction, node.name(), before, current);
            nodes.save(transaction, node.name(), node.metadata().asSilent(open), node.inventory(), last);
        };
    }

    private void remove(Transaction transaction, NodeState node) {
        findings.recordForHardware(transaction, node.name(), node.metadata().findings(), List.of());
        jobs.markLostOn(transaction, node.name());
        owners.recordMoves(transaction, node.name(), node, List.of());
        nodes.remove(transaction, node.name());
    }
}
