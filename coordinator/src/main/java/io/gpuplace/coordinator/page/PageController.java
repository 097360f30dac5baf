package io.gpuplace.coordinator.page;

import io.gpuplace.api.Json;
import io.gpuplace.coordinator.http.Validate;
import io.gpuplace.coordinator.security.Caller;
import io.gpuplace.coordinator.security.NoJobDetails;
import java.io.IOException;
import org.springframework.core.io.ClassPathResource;
import org.springframework.security.core.annotation.AuthenticationPrincipal;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** Who is reading the page, and the API's description. */
@RestController
final class PageController {
    private static final int MAX_PER_PAGE = 256;

    @NoJobDetails
    @GetMapping("/openapi.json")
    byte[] openApi() throws IOException {
        return new ClassPathResource("openapi.json", Json.class).getContentAsByteArray();
    }

    @NoJobDetails
    @GetMapping("/api/page/caller")
    Caller caller(@AuthenticationPrincipal Caller caller) {
        return caller;
    }

    static void validateRange(int from, int limit) {
        Validate.between("from", from, 0, Long.MAX_VALUE);
        Validate.between("limit", limit, 1, MAX_PER_PAGE);
    }
}
