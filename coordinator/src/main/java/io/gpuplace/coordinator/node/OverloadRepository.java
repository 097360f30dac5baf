package io.gpuplace.coordinator.node;

import io.gpuplace.coordinator.store.Database;
import io.gpuplace.coordinator.store.DatabaseStatus;
import io.gpuplace.coordinator.store.WriteQueue;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Repository;

/** Keeps every replica from calling nodes silent for time in which any of them turned reports away. */
@Repository
public class OverloadRepository {
    private final Database database;
    private final WriteQueue writes;
    private final DatabaseStatus databaseStatus;
    private long lastTurnedAway;
    private @Nullable Long lastSeconds;

    OverloadRepository(Database database, WriteQueue writes, DatabaseStatus databaseStatus) {
        this.database = database;
        this.writes = writes;
        this.databaseStatus = databaseStatus;
    }

    /** Tells the other replicas of this one's overload, and learns of theirs. */
    @Scheduled(fixedDelay = 1000)
    public synchronized void exchange() {
        if (!database.isShared()) {
            return;
        }
        long turnedAway = databaseStatus.reportsTurnedAway();
        if (turnedAway != lastTurnedAway) {
            writes.updateUnordered("update overload set seconds = seconds + 1");
            lastTurnedAway = turnedAway;
        }
        long seconds = database.jdbc()
                .sql("select seconds from overload")
                .query(Long.class)
                .single();
        if (lastSeconds != null && lastSeconds != seconds) {
            databaseStatus.noteOverload();
        }
        lastSeconds = seconds;
    }
}
