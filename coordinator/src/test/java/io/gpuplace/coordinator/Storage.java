package io.gpuplace.coordinator;

import io.gpuplace.coordinator.store.Database;
import java.nio.file.Path;
import java.util.List;

/** The two databases. */
enum Storage {
    SQLITE,
    POSTGRES;

    /** The coordinator's options for a new, empty database. */
    List<String> fresh(Path folder) {
        return this == SQLITE
                ? List.of("--data", folder.resolve("data ?#%").toString())
                : List.of("--database", Postgres.shared().url(Postgres.shared().newDatabase()));
    }

    static Database open(List<String> options) {
        return options.getFirst().equals("--data")
                ? Database.sqlite(Path.of(options.getLast()))
                : Database.postgres(options.getLast(), null, null);
    }
}
