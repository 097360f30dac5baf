package io.gpuplace.coordinator.security;

import io.gpuplace.coordinator.store.Transaction;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Repository;

/** The tables of used credentials and of sign-in codes. */
@Repository
public class LoginRepository {
    private static final int ROWS_PER_PRUNE = 2000;

    private final JdbcClient jdbc;

    /** @param user null for root */
    record SignInCode(@Nullable String user, Instant expiresAt) {}

    LoginRepository(JdbcClient jdbc) {
        this.jdbc = jdbc;
    }

    /** Deletes some of the rows that have expired, and returns how many. */
    public int prune(Transaction transaction) {
        String delete = "delete from %1$s where hash in (select hash from %1$s where expires_at < ? limit ?)";
        return transaction.update(delete.formatted("used_credentials"), transaction.now(), ROWS_PER_PRUNE)
                + transaction.update(delete.formatted("sign_in_codes"), transaction.now(), ROWS_PER_PRUNE);
    }

    /** False if it was used before. */
    boolean useCredential(Transaction transaction, String hash, Instant expiresAt) {
        String insert = "insert into used_credentials (hash, expires_at) values (?, ?) on conflict do nothing";
        return transaction.update(insert, hash, expiresAt) == 1;
    }

    void saveCode(Transaction transaction, String hash, SignInCode code) {
        transaction.update(
                "insert into sign_in_codes (hash, owner, expires_at) values (?, ?, ?)",
                hash,
                code.user(),
                code.expiresAt());
    }

    Optional<SignInCode> findCode(String hash) {
        return jdbc.sql("select owner, expires_at from sign_in_codes where hash = ?")
                .param(hash)
                .query((row, _) -> new SignInCode(row.getString(1), Instant.ofEpochMilli(row.getLong(2))))
                .optional();
    }

    /** False if another request was first. */
    boolean deleteCode(Transaction transaction, String hash) {
        return transaction.update("delete from sign_in_codes where hash = ?", hash) == 1;
    }
}
