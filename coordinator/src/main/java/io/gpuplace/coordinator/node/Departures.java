package io.gpuplace.coordinator.node;

import io.gpuplace.api.Finding;
import io.gpuplace.coordinator.finding.FindingHistory;
import io.gpuplace.coordinator.http.Problem;
import io.gpuplace.coordinator.job.JobWriter;
import io.gpuplace.coordinator.store.Availability;
import io.gpuplace.coordinator.store.Transaction;
import io.gpuplace.coordinator.store.Writer;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import org.springframework.stereotype.Component;

/** Nodes that stop reporting: they fall silent, and in the end are forgotten. */
@Component
public final class Departures {
    private static final int NODES_PER_COMMIT = 100;

    private final Fleet fleet;
    private final NodeStore store;
    private final JobWriter jobs;
    private final Writer writer;
    private final Availability availability;
    private final InstantSource clock;

    Departures(
            Fleet fleet,
            NodeStore store,
            JobWriter jobs,
            Writer writer,
            Availability availability,
            InstantSource clock) {
        this.fleet = fleet;
        this.store = store;
        this.jobs = jobs;
        this.writer = writer;
        this.availability = availability;
        this.clock = clock;
    }

    /** Marks some of the overdue nodes silent, and their jobs lost. Returns whether there may be more. */
    public boolean silenceOverdue() {
        Instant upSince = availability.upSince();
        Instant now = clock.instant();
        Predicate<NodeState> overdue = node -> node.isOverdue(upSince, now);
        return change(overdue, this::silence);
    }

    /** Forgets some of the nodes that have been silent since before a time. Returns whether there may be more. */
    public boolean removeSilent(Instant before) {
        return change(node -> node.isSilent() && node.sample().receivedAt().isBefore(before), this::remove);
    }

    void remove(String name) {
        writer.run(transaction -> {
            NodeState node = store.current(transaction, name);
            if (node == null) {
                throw Problem.notFound("there is no node " + name);
            }
            remove(transaction, node);
        });
    }

    private boolean change(Predicate<NodeState> due, BiConsumer<Transaction, NodeState> action) {
        List<String> names = fleet.after("")
                .filter(due)
                .map(NodeState::name)
                .limit(NODES_PER_COMMIT)
                .toList();
        if (!names.isEmpty()) {
            writer.run(transaction -> {
                for (String name : names) {
                    // It may have reported meanwhile, here or to another replica.
                    NodeState node = store.current(transaction, name);
                    if (node != null && due.test(node)) {
                        action.accept(transaction, node);
                    }
                }
            });
        }
        return names.size() == NODES_PER_COMMIT;
    }

    private void silence(Transaction transaction, NodeState node) {
        Facts old = node.facts();
        List<Finding> findings = new ArrayList<>(old.findings());
        findings.add(Finding.warning(
                        "node-silent",
                        "No report since " + node.sample().receivedAt()
                                + ". See whether the node is up and 'gpuplace agent' runs there.")
                .onNode(node.name()));
        new ReportedJobs(transaction, jobs, node.name(), node).keepLastMemory();
        jobs.loseAllOn(transaction, node.name());
        var facts = new Facts(
                old.bootId(),
                old.earlierBoots(),
                old.machineId(),
                old.digest(),
                old.topology(),
                true,
                FindingHistory.advance(transaction, node.name(), old.findings(), findings),
                old.refused());
        store.save(transaction, node.name(), facts, node.layout(), node.sample());
    }

    private void remove(Transaction transaction, NodeState node) {
        FindingHistory.advance(transaction, node.name(), node.facts().findings(), List.of());
        jobs.loseAllOn(transaction, node.name());
        store.remove(transaction, node.name());
    }
}
