package io.gpuplace.cli.client;

import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.api.JobReport;
import io.gpuplace.api.Json;
import java.time.Instant;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ReportTextTest {
    @ParameterizedTest
    @CsvSource({"3600, 2.0", "60,"})
    void aRankThatRanLongBeforeItsAgentIsNotShownWithMoreCoresForThat(int measured, String cores) {
        JobReport.OfRank rank = Json.read("""
                {"rank": 0, "node": "n1", "startedAt": "2026-03-01T10:00:00Z",
                 "usage": {"measuredSeconds": %d, "cpuSeconds": 7200}}""".formatted(measured), JobReport.OfRank.class);

        assertThat(ReportText.busyCores(rank, Instant.parse("2026-03-01T11:00:00Z")))
                .isEqualTo(cores);
    }
}
