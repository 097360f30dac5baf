package io.gpuplace.coordinator.store;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.EOFException;
import java.sql.SQLException;
import org.junit.jupiter.api.Test;

class DatabaseExceptionTest {
    @Test
    void aConnectionThatWasCutIsDescribedInTheDriversWords() {
        SQLException cut = new SQLException("An I/O error occurred.\n  Detail: none", "08006", new EOFException());

        assertThat(DatabaseException.of("cannot start", new IllegalStateException("no bean", cut)))
                .hasMessage("cannot start: An I/O error occurred.");
    }
}
