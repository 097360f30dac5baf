package io.gpuplace.coordinator.page;

import io.gpuplace.api.Finding;
import io.gpuplace.coordinator.http.Validate;
import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Which findings a reader asks for.
 *
 * @param text a piece of a finding's code, node, GPU or message, in any case
 * @param from how many of the matches to pass over
 */
record FindingFilter(
        @Nullable String severity,
        @Nullable String code,
        @Nullable String text,
        int from,
        int limit) {
    FindingFilter {
        Validate.optionalName("severity", severity);
        Validate.optionalName("code", code);
        Validate.optionalName("text", text);
        PageController.validateRange(from, limit);
    }

    boolean matchesSeverity(Finding finding) {
        return severity == null || severity.equals(finding.severity());
    }

    boolean matchesCode(Finding finding) {
        return code == null || code.equals(finding.code());
    }

    boolean matchesText(Finding finding) {
        if (text == null) {
            return true;
        }
        String piece = text.toLowerCase(Locale.ROOT);
        return Stream.of(finding.code(), finding.node(), finding.gpu(), finding.message())
                .anyMatch(part -> part != null && part.toLowerCase(Locale.ROOT).contains(piece));
    }
}
