package io.gpuplace.coordinator;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Two coordinators on one new database of PostgreSQL, with one clock. */
@Timeout(120)
abstract class TwoReplicas {
    final TestClock clock = new TestClock();
    final List<Coordinator> replicas = new ArrayList<>();
    String database;
    Http a;
    Http b;

    @BeforeEach
    void start(@TempDir Path folder) throws Exception {
        List<String> options = Storage.POSTGRES.fresh(folder);
        database = Postgres.databaseOf(options.getLast());
        replicas.add(ServiceTest.start(options, clock, Map.of(), null));
        replicas.add(ServiceTest.start(options, clock, Map.of(), null));
        a = new Http(replicas.getFirst().address());
        b = new Http(replicas.getLast().address());
    }

    @AfterEach
    void stop() {
        replicas.forEach(Coordinator::close);
    }
}
