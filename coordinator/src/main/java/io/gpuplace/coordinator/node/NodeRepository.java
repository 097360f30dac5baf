package io.gpuplace.coordinator.node;

import com.github.benmanes.caffeine.cache.Ticker;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.gpuplace.api.Event;
import io.gpuplace.api.Json;
import io.gpuplace.api.NodeReport;
import io.gpuplace.api.NodeTopology;
import io.gpuplace.coordinator.store.ChangeListener;
import io.gpuplace.coordinator.store.Transaction;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.core.annotation.Order;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Repository;

/** Stores nodes' reports, and keeps the registry in step. It loads ahead of {@link ReadingsRepository}. */
@Repository
@Order(0)
public class NodeRepository implements ChangeListener {
    private static final int ROWS_PER_READ = 200;

    private final JdbcClient jdbc;
    private final NodeRegistry registry;
    private final ReadingsRepository readingsRepository;
    private final Ticker ticker;

    private record NodeKey(String name) {}

    private record TopologyKey(String node) {}

    private record Staged(@Nullable NodeState state) {}

    NodeRepository(JdbcClient jdbc, NodeRegistry registry, ReadingsRepository readingsRepository, Ticker ticker) {
        this.ticker = ticker;
        this.jdbc = jdbc;
        this.registry = registry;
        this.readingsRepository = readingsRepository;
    }

    @Override
    public void load(long afterRevision) {
        // In pages, because a driver may hold all of a query's rows at once.
        for (List<Long> page = loadPage(afterRevision); page.size() == ROWS_PER_READ; ) {
            page = loadPage(page.getLast());
        }
    }

    @Override
    public void reset() {
        registry.all().forEach(node -> registry.remove(node.name(), Long.MAX_VALUE));
    }

    /** The node as earlier work in this transaction has left it. */
    @Nullable
    NodeState current(Transaction transaction, String name) {
        Staged staged = transaction.staged(new NodeKey(name), Staged.class);
        return staged == null ? registry.node(name) : staged.state();
    }

    @CanIgnoreReturnValue
    NodeState save(
            Transaction transaction,
            String name,
            NodeMetadata metadata,
            NodeInventory inventory,
            NodeReadings readings) {
        var state = new NodeState(name, transaction.nextRevision(), metadata, inventory, readings);
        transaction.updateLater(
                new NodeKey(name),
                """
                insert into nodes (name, revision, version, sequence, received_at, facts, report) values (?, ?, ?, ?, ?, ?, ?)
                on conflict (name) do update set revision = excluded.revision, version = excluded.version,
                    sequence = excluded.sequence, received_at = excluded.received_at, facts = excluded.facts, report = excluded.report""",
                name,
                state.version(),
                state.version(),
                readings.sequence(),
                readings.receivedAt(),
                Json.bytes(metadata),
                readings.packed());
        transaction.stage(new NodeKey(name), new Staged(state));
        transaction.afterCommit(() -> registry.update(state));
        transaction.announce(Event.NODE, name, registry.healthOf(state).status());
        return state;
    }

    /** Leaves a row without a report, from which other replicas learn of the removal. */
    void remove(Transaction transaction, String name) {
        long version = transaction.nextRevision();
        transaction.flush(new NodeKey(name));
        transaction.update(
                "update nodes set revision = ?, version = ?, facts = null, report = null where name = ?",
                version,
                version,
                name);
        transaction.flush(new TopologyKey(name));
        transaction.update("delete from topologies where node = ?", name);
        transaction.stage(new NodeKey(name), new Staged(null));
        transaction.afterCommit(() -> {
            registry.remove(name, version);
            readingsRepository.saveLater(name);
        });
        transaction.announce(Event.NODE, name, "removed");
    }

    void saveTopology(Transaction transaction, String node, NodeTopology topology) {
        String upsert =
                "insert into topologies (node, doc) values (?, ?) on conflict (node) do update set doc = excluded.doc";
        transaction.updateLater(new TopologyKey(node), upsert, node, Json.bytes(topology));
    }

    Optional<NodeTopology> findTopology(String node) {
        return jdbc.sql("select doc from topologies where node = ?")
                .param(node)
                .query((row, _) -> Json.read(row.getBytes(1), NodeTopology.class))
                .optional();
    }

    /** Returns the revisions of the rows that it read. */
    private List<Long> loadPage(long afterRevision) {
        return jdbc.sql("select * from nodes where revision > ? order by revision limit " + ROWS_PER_READ)
                .param(afterRevision)
                .query((row, _) -> {
                    loadRow(row);
                    return row.getLong("revision");
                })
                .list();
    }

    private void loadRow(ResultSet row) throws SQLException {
        String name = row.getString("name");
        long version = row.getLong("version");
        byte[] packed = row.getBytes("report");
        NodeState old = registry.node(name);
        if (packed == null) {
            registry.remove(name, version);
        } else if (old == null || old.version() < version) {
            NodeReport report = NodeReadings.unpack(packed);
            NodeMetadata metadata = Json.read(row.getBytes("facts"), NodeMetadata.class);
            NodeInventory inventory = NodeInventory.of(report, metadata.refused());
            var readings = new NodeReadings(
                    report,
                    metadata.refused(),
                    packed,
                    Instant.ofEpochMilli(row.getLong("received_at")),
                    ticker.read());
            registry.update(new NodeState(name, version, metadata, inventory, readings));
        }
    }
}
