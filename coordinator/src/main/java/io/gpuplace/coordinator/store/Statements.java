package io.gpuplace.coordinator.store;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.Map;
import org.springframework.jdbc.UncategorizedSQLException;
import org.springframework.jdbc.support.SQLExceptionSubclassTranslator;
import org.springframework.jdbc.support.SQLExceptionTranslator;

/**
 * The statements of one transaction, each prepared once. SQLite's driver keeps none, and preparing one costs about as
 * much as running it.
 */
final class Statements implements Sql.Runner, AutoCloseable {
    private static final SQLExceptionTranslator TRANSLATOR = new SQLExceptionSubclassTranslator();

    private final Connection connection;
    private final Map<String, PreparedStatement> idle = new HashMap<>();

    Statements(Connection connection) {
        this.connection = connection;
    }

    @Override
    public int run(String sql, Sql.Use use) {
        try {
            // Taken out while in use, since a row's handler may ask the same query.
            PreparedStatement kept = idle.remove(sql);
            PreparedStatement statement = kept == null ? connection.prepareStatement(sql) : kept;
            try {
                return use.of(statement);
            } finally {
                if (idle.putIfAbsent(sql, statement) != null) {
                    statement.close();
                }
            }
        } catch (SQLException e) {
            RuntimeException known = TRANSLATOR.translate("a write", sql, e);
            throw known == null ? new UncategorizedSQLException("a write", sql, e) : known;
        }
    }

    @Override
    public void close() throws SQLException {
        for (PreparedStatement statement : idle.values()) {
            statement.close();
        }
    }
}
