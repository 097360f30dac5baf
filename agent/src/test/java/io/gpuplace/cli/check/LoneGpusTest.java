package io.gpuplace.cli.check;

import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.api.GpuReading;
import io.gpuplace.api.ModelSpeed;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LoneGpusTest {
    @ParameterizedTest
    @CsvSource({
        "55.1, 5, 16, false",
        "25.0, 5, 16, false",
        "6.6, 5, 16, true",
        "6.3, 3, 8, false",
        "6.3, 3, 16, false",
        "3.1, 3, 16, true",
        "340.0, 4, 1, false",
        "1.0, 9, 16, false"
    })
    void aCopyIsSlowFarBelowItsLinksRate(double speed, int generation, int lanes, boolean slow) {
        var link = new GpuReading.Pcie(1, generation, lanes, 16);

        assertThat(LoneGpus.byLink(Map.of("deviceToHostGBps", speed), link).isPresent())
                .isEqualTo(slow);
    }

    @ParameterizedTest
    @CsvSource({"1400.0, 3, false", "900.0, 3, true", "900.0, 2, false"})
    void itTakesThreeOthersToMakeAFleet(double speed, int others, boolean slow) {
        assertThat(LoneGpus.byFleet(Map.of("onDeviceGBps", speed), new ModelSpeed("H100", others, 1500.0))
                        .isPresent())
                .isEqualTo(slow);
    }
}
