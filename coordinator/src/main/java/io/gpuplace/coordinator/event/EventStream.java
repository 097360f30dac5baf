package io.gpuplace.coordinator.event;

import io.gpuplace.api.Event;
import io.gpuplace.api.Json;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.Gatherers;
import java.util.stream.StreamSupport;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.dao.DataAccessException;
import org.springframework.web.servlet.mvc.method.annotation.ResponseBodyEmitter;

/**
 * One reader's stream. If it falls too far behind it is ended, and can go on from its last event's id.
 *
 * <p>Not an {@code SseEmitter}: that writes no space after {@code data:}, and released clients expect one.
 */
final class EventStream extends ResponseBodyEmitter {
    private static final Logger LOG = LoggerFactory.getLogger(EventStream.class);
    private static final int MAX_QUEUED = 8192;
    private static final int EVENTS_PER_WRITE = 500;
    private static final long HEARTBEAT_SECONDS = 15;
    private static final String HEARTBEAT = ": still here\n\n";
    private static final long NO_TIMEOUT = -1;

    /** A reader must come back with its token now and then, so that one that has expired stops working. */
    private static final Duration LIFETIME = Duration.ofMinutes(10);

    private static final Event WAKE_UP = new Event(0, "", "", "", Instant.EPOCH);

    private final BlockingQueue<Event> queue = new LinkedBlockingQueue<>(MAX_QUEUED);
    private final Predicate<Event> shown;
    private volatile boolean ended;
    private long lastId;

    /** @param shown asked on the stream's own thread, so it may block */
    EventStream(Predicate<Event> shown) {
        super(NO_TIMEOUT);
        this.shown = shown;
        onCompletion(this::end);
    }

    /** Never blocks. */
    void offer(Event event) {
        if (!ended && !queue.offer(event)) {
            end();
        }
    }

    void end() {
        ended = true;
        queue.clear();
        queue.offer(WAKE_UP);
    }

    void serve(Iterable<Event> missed) {
        try {
            write("retry: 2000\n\n");
            Iterator<List<Event>> batches = StreamSupport.stream(missed.spliterator(), false)
                    .gather(Gatherers.windowFixed(EVENTS_PER_WRITE))
                    .iterator();
            while (!ended && batches.hasNext()) {
                write(batches.next());
            }
            long deadline = System.nanoTime() + LIFETIME.toNanos();
            while (!ended && System.nanoTime() - deadline < 0) {
                Event first = queue.poll(HEARTBEAT_SECONDS, TimeUnit.SECONDS);
                if (first == null) {
                    write(HEARTBEAT);
                } else {
                    List<Event> events = new ArrayList<>(List.of(first));
                    queue.drainTo(events, EVENTS_PER_WRITE);
                    write(events);
                }
            }
        } catch (IOException | InterruptedException | IllegalStateException | DataAccessException e) {
            LOG.debug("An event stream ended", e);
        } finally {
            complete();
        }
    }

    private void write(List<Event> events) throws IOException {
        var text = new StringBuilder();
        for (Event event : events) {
            // After an overflow the queue has a gap, and an id from beyond it would hide what was dropped.
            if (event.id() > lastId && !ended && shown.test(event)) {
                lastId = event.id();
                text.append("id: " + lastId + "\nevent: " + event.kind() + "\ndata: " + Json.write(event) + "\n\n");
            }
        }
        // Events that are hidden from this reader keep the heartbeat from coming, so this takes its place.
        write(text.isEmpty() ? HEARTBEAT : text.toString());
    }

    private void write(String text) throws IOException {
        send(text.getBytes(StandardCharsets.UTF_8));
    }
}
