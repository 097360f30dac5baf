package io.gpuplace.coordinator.store;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.core.RowCallbackHandler;

/** Queries, and the conversions that the schema's columns need. */
public sealed class Sql permits Transaction {
    final Runner runner;
    private final boolean postgres;

    /** Makes a value of the current row. */
    public interface Row<T> {
        T read(ResultSet row) throws SQLException;
    }

    /** Lends a prepared statement, and turns the driver's exceptions into Spring's. */
    interface Runner {
        @CanIgnoreReturnValue
        int run(String sql, Use use);
    }

    /** Runs a statement, and returns how many rows it changed. */
    interface Use {
        int of(PreparedStatement statement) throws SQLException;
    }

    Sql(Runner runner, boolean postgres) {
        this.runner = runner;
        this.postgres = postgres;
    }

    public final <T> List<T> list(String query, Row<T> reader, @Nullable Object... arguments) {
        List<T> values = new ArrayList<>();
        each(query, row -> values.add(reader.read(row)), arguments);
        return values;
    }

    public final <T> @Nullable T first(String query, Row<T> reader, @Nullable Object... arguments) {
        List<T> values = list(query, reader, arguments);
        return values.isEmpty() ? null : values.getFirst();
    }

    /** The first column of the first row, or 0 if there is none. */
    public final long number(String query, @Nullable Object... arguments) {
        Long value = first(query, row -> row.getLong(1), arguments);
        return value == null ? 0 : value;
    }

    public final void each(String query, RowCallbackHandler handler, @Nullable Object... arguments) {
        runner.run(query, statement -> {
            bind(statement, arguments);
            try (ResultSet rows = statement.executeQuery()) {
                while (rows.next()) {
                    handler.processRow(rows);
                }
            }
            return 0;
        });
    }

    /** A job's rows that have one of these keys in a column which is unique within the job. */
    public final void eachOfJob(String table, long job, String column, Collection<?> keys, RowCallbackHandler handler) {
        if (keys.isEmpty()) {
            return;
        }
        List<Object> arguments = new ArrayList<>(keys);
        arguments.add(job);
        // Given a plain list, PostgreSQL expects a job to be small, and reads all of its rows.
        String query = postgres
                ? "select found.* from (values (?)" + ",(?)".repeat(keys.size() - 1)
                        + ") wanted cross join lateral (select * from " + table + " where " + column
                        + " = wanted.column1 and job = ? limit 1) found"
                : "select * from " + table + " where " + column + " in (?" + ",?".repeat(keys.size() - 1)
                        + ") and job = ?";
        each(query, handler, arguments.toArray());
    }

    public static @Nullable Instant instant(ResultSet row, String column) throws SQLException {
        long millis = row.getLong(column);
        return row.wasNull() ? null : Instant.ofEpochMilli(millis);
    }

    public static @Nullable Long millis(@Nullable Instant instant) {
        return instant == null ? null : instant.toEpochMilli();
    }

    public static int flag(boolean value) {
        return value ? 1 : 0;
    }

    static void bind(PreparedStatement statement, @Nullable Object[] arguments) throws SQLException {
        for (int i = 0; i < arguments.length; i++) {
            statement.setObject(i + 1, arguments[i]);
        }
    }
}
