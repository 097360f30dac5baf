package io.gpuplace.coordinator.job;

import io.gpuplace.api.Event;
import io.gpuplace.coordinator.store.Transaction;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.springframework.jdbc.core.RowCallbackHandler;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Repository;

/** What is asked of running jobs in order to judge whether they hang. */
@Repository
public class RunningJobRepository {
    private static final String SELECT = "select " + JobRepository.COLUMNS + " from ";

    private final JdbcClient jdbc;

    RunningJobRepository(JdbcClient jdbc) {
        this.jdbc = jdbc;
    }

    public Optional<StoredJob> find(long pk) {
        return jdbc.sql(SELECT + "jobs j where pk = ?")
                .param(pk)
                .query((row, _) -> JobRepository.readJob(row))
                .optional();
    }

    /** That launch, if it has a part on the node that has not finished. */
    public Optional<StoredJob> findOn(String node, String id, String launch, String user) {
        return jdbc
                .sql(SELECT + "parts p join jobs j on j.pk = p.job"
                        + " where p.node = ? and p.state in ('running', 'lost')")
                .param(node)
                .query((row, _) -> JobRepository.readJob(row))
                .list()
                .stream()
                .filter(job -> job.id().equals(id) && job.launch().equals(launch) && user.equals(job.user()))
                .findFirst();
    }

    /** The nodes on which it runs, each with whether an agent watches it there. */
    public Map<String, Boolean> nodes(StoredJob job) {
        Map<String, Boolean> nodes = new TreeMap<>();
        RowCallbackHandler handler = row -> nodes.put(row.getString("node"), row.getBoolean("watched"));
        jdbc.sql("select node, watched from parts where state = 'running' and job = ?")
                .param(job.pk())
                .query(handler);
        return nodes;
    }

    /** Tells the readers of a job that its findings have changed. */
    public void touch(Transaction transaction, StoredJob job) {
        transaction.update("update jobs set revision = ? where pk = ?", transaction.nextRevision(), job.pk());
        transaction.announce(Event.JOB, job.id(), job.state());
    }
}
