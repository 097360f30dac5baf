package io.gpuplace.diagnose;

import io.gpuplace.api.CoordinatorClient;
import io.gpuplace.api.CoordinatorException;
import io.gpuplace.api.Json;
import io.gpuplace.api.internal.evidence.Evidence;
import io.gpuplace.api.internal.evidence.NodeEvidence;
import io.gpuplace.base.Refusal;
import io.gpuplace.job.JobKey;
import java.net.HttpURLConnection;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Sends evidence to the coordinator, in order. Of each job it keeps the newest through an outage. */
final class EvidenceSender implements EvidenceSink {
    private final CoordinatorClient client;
    private final String node;
    private final Logger log;
    private final Map<Key, NodeEvidence> unsent = new LinkedHashMap<>();
    private boolean sending;

    private record Key(JobKey job, boolean asked) {}

    EvidenceSender(CoordinatorClient client, String node, Logger log) {
        this.client = client;
        this.node = node;
        this.log = log;
    }

    @Override
    public synchronized void add(JobKey job, long inspection, @Nullable Evidence evidence) {
        unsent.put(
                new Key(job, inspection != NodeEvidence.UNASKED),
                new NodeEvidence(job.id(), job.launch(), job.user(), inspection, evidence));
        retry();
    }

    @Override
    public synchronized void ended(JobKey job) {
        // That it had moved must still be said, in case it starts again before the coordinator hears of its end.
        unsent.entrySet()
                .removeIf(entry ->
                        entry.getKey().job().equals(job) && entry.getValue().evidence() != null);
    }

    @Override
    public synchronized void retry() {
        if (!sending && !unsent.isEmpty()) {
            sending = true;
            Thread.ofPlatform().daemon().name("evidence-sender").start(this::sendAll);
        }
    }

    private void sendAll() {
        for (var next = next(); next != null; next = next()) {
            try {
                client.sendEvidence(node, Json.bytes(next.getValue()));
            } catch (CoordinatorException failure) {
                // An expired token will be replaced, and a job whose moving on was dropped would stay stalled.
                if (failure.isTransient() || failure.status() == HttpURLConnection.HTTP_UNAUTHORIZED) {
                    pause();
                    return;
                }
                // A coordinator of release 0.1.0 has no such route.
                log.fine(() -> "what was seen of a job was refused: " + failure.getMessage());
            } catch (Refusal _) {
                // Such as a token's file that is being replaced, which the reports' sender logs.
                pause();
                return;
            }
            forget(next);
        }
    }

    private synchronized Map.@Nullable Entry<Key, NodeEvidence> next() {
        sending = !unsent.isEmpty();
        return sending ? Map.Entry.copyOf(unsent.entrySet().iterator().next()) : null;
    }

    private synchronized void forget(Map.Entry<Key, NodeEvidence> sent) {
        unsent.remove(sent.getKey(), sent.getValue());
    }

    private synchronized void pause() {
        sending = false;
    }
}
