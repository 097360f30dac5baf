package io.gpuplace.coordinator.report;

import io.gpuplace.api.JobReport;
import io.gpuplace.coordinator.http.ProblemException;
import io.gpuplace.coordinator.http.RequestMemory;
import io.gpuplace.coordinator.http.Validate;
import io.gpuplace.coordinator.security.Viewer;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

@RestController
final class ReportController {
    private static final int MAX_LISTED = 4096;

    private final ReportService reports;

    ReportController(ReportService reports) {
        this.reports = reports;
    }

    @GetMapping("/api/v1/reports/{id}")
    JobReport report(
            Viewer viewer,
            @PathVariable String id,
            @RequestParam @Nullable Integer attempt,
            @RequestParam @Nullable Long serial,
            @RequestParam(defaultValue = "false") boolean step,
            @RequestParam(defaultValue = "256") int limit,
            RequestMemory memory) {
        Validate.id("id", id);
        Validate.between("limit", limit, 0, MAX_LISTED);
        if (step && serial != null) {
            throw ProblemException.invalid("serial", "names an allocation, and so can't go with step");
        }
        return step
                ? reports.reportOfStep(viewer, id, attempt, limit, memory)
                : reports.report(viewer, id, attempt, serial, limit, memory);
    }
}
