package io.gpuplace.coordinator.gpu;

import io.gpuplace.api.Limits;
import io.gpuplace.api.ModelSpeed;
import io.gpuplace.coordinator.condition.GpuSpeedRepository;
import io.gpuplace.coordinator.http.Validate;
import io.gpuplace.coordinator.security.NoJobDetails;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** Serves what a model reaches across the fleet. */
@RestController
final class SpeedController {
    private final GpuSpeedRepository speeds;

    SpeedController(GpuSpeedRepository speeds) {
        this.speeds = speeds;
    }

    @GetMapping("/api/v1/speeds")
    @NoJobDetails
    ModelSpeed speed(@RequestParam @Nullable String model, @RequestParam(defaultValue = "") String except) {
        Validate.name("model", model);
        Validate.line("except", except, Limits.NAME_LENGTH);
        return speeds.of(Objects.requireNonNull(model), except);
    }
}
