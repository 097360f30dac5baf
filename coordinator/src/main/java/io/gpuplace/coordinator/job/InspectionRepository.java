package io.gpuplace.coordinator.job;

import com.github.benmanes.caffeine.cache.Ticker;
import io.gpuplace.api.Json;
import io.gpuplace.api.ReportReply;
import io.gpuplace.coordinator.store.ChangeListener;
import io.gpuplace.coordinator.store.Transaction;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.core.RowCallbackHandler;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Repository;

/** Users' requests for a look at their jobs. They are kept in memory too, since the reply to every report carries them. */
@Repository
public class InspectionRepository implements ChangeListener {
    /** An agent hears of a request with its next report. The watch ends this much later than asked, for those that hear soon. */
    private static final long HEAD_START_MILLIS = 2000;

    /** For an agent that hears late. */
    private static final long MIN_WATCH_MILLIS = 2000;

    private static final long UPLOAD_MILLIS = 1500;

    private final JdbcClient jdbc;
    private final Ticker ticker;
    private final Map<Long, Heard> byJob = new ConcurrentHashMap<>();

    /**
     * One request.
     *
     * @param nodes how many it is for
     * @param timeoutMillis after which it is judged without the nodes that have not answered
     */
    public record Request(
            long id, String job, String launch, String user, int nodes, long wantedMillis, long timeoutMillis) {}

    private record Heard(Request request, long atTicks) {}

    InspectionRepository(JdbcClient jdbc, Ticker ticker) {
        this.jdbc = jdbc;
        this.ticker = ticker;
    }

    /** @param intervalMillis the longest between two reports of any of its nodes */
    public Request begin(Transaction transaction, StoredJob job, int nodes, long wantedMillis, long intervalMillis) {
        long lastEnd =
                Math.max(wantedMillis + HEAD_START_MILLIS, intervalMillis + Math.min(wantedMillis, MIN_WATCH_MILLIS));
        var request = new Request(
                transaction.nextRevision(),
                job.id(),
                job.launch(),
                Objects.requireNonNullElse(job.user(), ""),
                nodes,
                wantedMillis,
                lastEnd + UPLOAD_MILLIS);
        transaction.update("""
                insert into inspections (job, id, asked_at, doc) values (?, ?, ?, ?)
                on conflict (job) do update set id = excluded.id, asked_at = excluded.asked_at, doc = excluded.doc""", job.pk(), request.id(), transaction.now(), Json.bytes(request));
        transaction.afterCommit(() -> hear(job.pk(), request));
        return request;
    }

    public @Nullable Request latest(StoredJob job) {
        Heard heard = byJob.get(job.pk());
        return heard != null ? heard.request() : null;
    }

    /** Whether agents may still answer the job's latest request. */
    public boolean isOpen(StoredJob job) {
        Heard heard = byJob.get(job.pk());
        return heard != null && ageMillis(heard) < heard.request().timeoutMillis();
    }

    /** The open requests for the jobs that a node runs. */
    public List<ReportReply.Inspect> openFor(Predicate<Request> runsThere) {
        List<ReportReply.Inspect> open = new ArrayList<>();
        for (Heard heard : byJob.values()) {
            Request request = heard.request();
            long age = ageMillis(heard);
            if (age < request.timeoutMillis() && runsThere.test(request)) {
                long wanted = request.wantedMillis();
                long millis = Math.clamp(wanted + HEAD_START_MILLIS - age, Math.min(wanted, MIN_WATCH_MILLIS), wanted);
                open.add(new ReportReply.Inspect(
                        request.id(), request.job(), request.launch(), request.user(), wanted, millis));
            }
        }
        return open;
    }

    /** Forgets the requests that are older than this. */
    public void prune(Transaction transaction, Duration age) {
        transaction.update(
                "delete from inspections where asked_at < ?", transaction.now().minus(age));
        transaction.afterCommit(() -> byJob.values().removeIf(heard -> ageMillis(heard) > age.toMillis()));
    }

    @Override
    public void load(long afterRevision) {
        RowCallbackHandler handler = row -> hear(row.getLong("job"), Json.read(row.getBytes("doc"), Request.class));
        jdbc.sql("select job, doc from inspections where id > ?")
                .param(afterRevision)
                .query(handler);
    }

    @Override
    public void reset() {
        byJob.clear();
    }

    private void hear(long job, Request request) {
        byJob.merge(
                job,
                new Heard(request, ticker.read()),
                (old, next) -> next.request().id() > old.request().id() ? next : old);
    }

    private long ageMillis(Heard heard) {
        return TimeUnit.NANOSECONDS.toMillis(ticker.read() - heard.atTicks());
    }
}
