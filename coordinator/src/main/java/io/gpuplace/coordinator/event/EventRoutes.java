package io.gpuplace.coordinator.event;

import io.gpuplace.api.Event;
import io.gpuplace.coordinator.http.Problem;
import io.gpuplace.coordinator.store.Database;
import io.gpuplace.coordinator.store.Follower;
import io.gpuplace.coordinator.store.Replica;
import io.gpuplace.coordinator.store.Sql;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;
import org.springframework.context.event.ContextClosedEvent;
import org.springframework.context.event.EventListener;
import org.springframework.http.HttpHeaders;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RestController;

/** {@code /api/v1/events}. Each reader has a queue and a virtual thread of its own, so a slow one holds up nobody. */
@RestController
final class EventRoutes implements Follower {
    private static final int MOST_READERS = 256;

    private final Sql sql;
    private final Set<Subscription> subscriptions = ConcurrentHashMap.newKeySet();
    private final Semaphore places = new Semaphore(MOST_READERS);

    EventRoutes(Database database, Replica replica) {
        sql = database.sql();
        replica.add(this);
    }

    @GetMapping("/api/v1/events")
    void subscribe(
            @RequestHeader(name = "Last-Event-ID") @Nullable Long lastEventId,
            HttpServletRequest request,
            HttpServletResponse response)
            throws IOException {
        response.setContentType("text/event-stream;charset=utf-8");
        response.setHeader(HttpHeaders.CACHE_CONTROL, "no-store");
        response.setHeader("X-Accel-Buffering", "no");
        if (request.getMethod().equals("HEAD")) {
            return;
        }
        OutputStream out = response.getOutputStream();
        if (!places.tryAcquire()) {
            throw Problem.of(429, "this replica streams events to " + MOST_READERS + " readers already");
        }
        AsyncContext context = request.startAsync();
        context.setTimeout(0);
        var subscription = new Subscription(out);
        context.addListener(subscription);
        subscriptions.add(subscription);
        Thread.ofVirtual().name("events").start(() -> {
            try {
                subscription.serve(sql, lastEventId, context);
            } finally {
                subscriptions.remove(subscription);
                places.release();
            }
        });
    }

    @Override
    public void changed(Event event) {
        subscriptions.forEach(subscription -> subscription.offer(event));
    }

    /** Otherwise a graceful stop would wait for the streams. */
    @EventListener(ContextClosedEvent.class)
    void stop() {
        subscriptions.forEach(Subscription::end);
    }
}
