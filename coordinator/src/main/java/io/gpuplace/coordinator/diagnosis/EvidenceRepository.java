package io.gpuplace.coordinator.diagnosis;

import io.gpuplace.api.Finding;
import io.gpuplace.api.Json;
import io.gpuplace.api.internal.evidence.Evidence;
import io.gpuplace.api.internal.evidence.NodeEvidence;
import io.gpuplace.coordinator.job.StoredJob;
import io.gpuplace.coordinator.store.Rows;
import io.gpuplace.coordinator.store.Transaction;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Repository;

/** The table of evidence, and the open findings that follow from it. */
@Repository
class EvidenceRepository {
    /** Any other finding's subject is a hash, so no sender can write one of these. */
    static final String STALL_SUBJECT = "stall@";

    private final JdbcClient jdbc;

    /**
     * A job of which a part stands still, or did so lately.
     *
     * @param revision grows with any change of the job or of that evidence
     */
    record StillJob(long job, long revision, int stillNodes) {}

    record OpenStall(String subject, Finding finding) {}

    EvidenceRepository(JdbcClient jdbc) {
        this.jdbc = jdbc;
    }

    /** @param still false if it only says that the part moves again */
    void save(Transaction transaction, long inspection, StoredJob job, String node, boolean still, byte[] json) {
        transaction.update("""
                insert into evidence (inspection, job, node, revision, received_at, still, doc) values (?, ?, ?, ?, ?, ?, ?)
                on conflict (inspection, job, node) do update set revision = excluded.revision,
                  received_at = excluded.received_at, still = excluded.still, doc = excluded.doc""", inspection, job.pk(), node, transaction.nextRevision(), transaction.now(), still, json);
    }

    /** The nodes that have sent evidence, by name. */
    List<String> senders(long inspection, StoredJob job) {
        return jdbc.sql("select node from evidence where inspection = ? and job = ? and still = 1 order by node")
                .params(inspection, job.pk())
                .query((row, _) -> row.getString(1))
                .list();
    }

    Optional<Evidence> find(long inspection, StoredJob job, String node) {
        return jdbc.sql("select doc from evidence where inspection = ? and job = ? and node = ?")
                .params(inspection, job.pk(), node)
                .query((row, _) -> Json.read(row.getBytes(1), NodeEvidence.class))
                .optional()
                .map(NodeEvidence::evidence);
    }

    List<StillJob> stillJobs() {
        return jdbc.sql("""
                        select job, max(revision) + coalesce((select j.revision from jobs j where j.pk = job), 0), sum(still)
                        from evidence where inspection = 0 group by job""")
                .query((row, _) -> new StillJob(row.getLong(1), row.getLong(2), row.getInt(3)))
                .list();
    }

    Optional<OpenStall> openStall(StoredJob job) {
        return jdbc.sql(
                        "select subject, raised_at, doc from findings where job = ? and cleared_at is null and subject like ?")
                .params(job.pk(), STALL_SUBJECT + "%")
                .query((row, _) -> new OpenStall(
                        row.getString("subject"),
                        Json.read(row.getBytes("doc"), Finding.class).during(Rows.instant(row, "raised_at"), null)))
                .optional();
    }

    /** Deletes what is older than this, unless it says that a running job stands still. */
    void prune(Transaction transaction, Duration age) {
        transaction.update("""
                delete from evidence where received_at < ? and (inspection <> 0 or still = 0
                  or not exists (select 1 from jobs j where j.pk = job and j.state <> 'finished'))""", transaction.now().minus(age));
    }
}
