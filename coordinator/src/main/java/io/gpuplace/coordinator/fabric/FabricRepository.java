package io.gpuplace.coordinator.fabric;

import io.gpuplace.api.Fabric;
import io.gpuplace.api.Json;
import io.gpuplace.coordinator.store.Transaction;
import java.util.List;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Repository;

/** The fabric that an administrator gave, and the order of a job's nodes. */
@Repository
class FabricRepository {
    private final JdbcClient jdbc;

    /** A job's ranks on one node. */
    record NodeRanks(String node, int first, int count) {}

    FabricRepository(JdbcClient jdbc) {
        this.jdbc = jdbc;
    }

    /** Changes whenever the fabric does. */
    long revision() {
        return jdbc.sql("select revision from fabric")
                .query(Long.class)
                .optional()
                .orElse(0L);
    }

    Fabric find() {
        return jdbc.sql("select doc from fabric")
                .query((row, _) -> Json.read(row.getBytes(1), Fabric.class))
                .optional()
                .orElse(Fabric.NONE);
    }

    void save(Transaction transaction, byte[] json) {
        String upsert = """
                insert into fabric (id, revision, doc) values (1, ?, ?)
                on conflict (id) do update set revision = excluded.revision, doc = excluded.doc""";
        transaction.update(upsert, transaction.nextRevision(), json);
    }

    /** In the order of their first ranks. */
    List<NodeRanks> nodesOf(long job, int limit) {
        return jdbc.sql("select node, min(rank), count(*) from ranks where job = ? group by node order by 2 limit ?")
                .params(job, limit)
                .query((row, _) -> new NodeRanks(row.getString(1), row.getInt(2), row.getInt(3)))
                .list();
    }
}
