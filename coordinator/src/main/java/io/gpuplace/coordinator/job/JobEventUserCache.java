package io.gpuplace.coordinator.job;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import io.gpuplace.api.Event;
import io.gpuplace.coordinator.event.JobEventUsers;
import java.util.Set;
import org.springframework.stereotype.Component;

/** Every user's stream asks about each event, and the database is asked once. */
@Component
final class JobEventUserCache implements JobEventUsers {
    private final LoadingCache<Event, Set<String>> users;

    JobEventUserCache(JobRepository jobs) {
        users = Caffeine.newBuilder()
                .maximumSize(10_000)
                .executor(Runnable::run)
                .build(event -> jobs.usersOfChanged(event.subject(), event.at()));
    }

    @Override
    public Set<String> of(Event event) {
        return users.get(event);
    }
}
