package io.gpuplace.coordinator;

import io.gpuplace.coordinator.security.Secret;
import io.gpuplace.coordinator.store.Database;
import java.io.PrintStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.util.unit.DataSize;
import picocli.CommandLine.Option;

/** The options that say where the database is, and how much history it keeps. */
final class DatabaseOptions {
    @Option(
            names = "--data",
            paramLabel = "DIR",
            description = "The folder of the SQLite database (~/.local/state/gpuplace).")
    private @Nullable Path data;

    @Option(
            names = "--database",
            paramLabel = "JDBC_URL",
            description = "Use PostgreSQL, which several replicas can share.")
    private @Nullable String database;

    @Option(
            names = "--retention",
            paramLabel = "D",
            description = "How long to keep history, such as 12h or 90d (30d).")
    private String retention = "30d";

    @Option(
            names = "--max-size",
            paramLabel = "SIZE",
            description = "Delete the oldest history beyond this size, such as 20GB.")
    private @Nullable String maxSize;

    Duration retention() {
        return DurationOption.parse("--retention", retention);
    }

    @Nullable
    DataSize maxSize() {
        // A bare number would be bytes, and would cost a site its history.
        if (maxSize != null && !maxSize.matches("[1-9]\\d{0,5}[MGT]B")) {
            throw new IllegalArgumentException(
                    "--max-size must be a size such as 500MB or 20GB, not '" + maxSize + "'");
        }
        return maxSize == null ? null : DataSize.parse(maxSize);
    }

    Database open(Map<String, String> environment, PrintStream err) {
        PostgresUrl url = postgresUrl(environment);
        if (url == null) {
            return Database.sqlite(folder(environment));
        }
        if (url.password() != null && database != null) {
            err.println(
                    "gpuplace coordinator: warning: other users can read the password in --database. Set GPUPLACE_DATABASE_PASSWORD instead.");
        }
        String password =
                url.password() != null ? url.password() : new Secret(environment, "GPUPLACE_DATABASE_PASSWORD").value();
        return Database.postgres(url.url(), environment.get("GPUPLACE_DATABASE_USER"), password);
    }

    void backUp(Map<String, String> environment, Path target) {
        if (postgresUrl(environment) != null) {
            throw new IllegalArgumentException("--backup is for SQLite. Back PostgreSQL up with pg_dump.");
        }
        Database.backUp(folder(environment), target);
    }

    private @Nullable PostgresUrl postgresUrl(Map<String, String> environment) {
        if (database != null && data != null) {
            throw new IllegalArgumentException("--data is for SQLite and --database for PostgreSQL. Give one of them.");
        }
        if (database != null) {
            return PostgresUrl.parse(database);
        }
        String variable = environment.getOrDefault("GPUPLACE_DATABASE", "");
        return data != null || variable.isEmpty() ? null : PostgresUrl.parse(variable);
    }

    private Path folder(Map<String, String> environment) {
        if (data != null) {
            return data;
        }
        String state = environment.getOrDefault("XDG_STATE_HOME", "");
        String home = environment.getOrDefault("HOME", System.getProperty("user.home"));
        return state.isEmpty() ? Path.of(home, ".local", "state", "gpuplace") : Path.of(state, "gpuplace");
    }
}
