package io.gpuplace.coordinator.page;

import io.gpuplace.api.Finding;
import io.gpuplace.coordinator.finding.Findings;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A range of the findings that pass a filter, with the open and the worst first, and counts over all of them.
 *
 * @param total how many there are without the filter
 * @param severities how many would match with each severity
 * @param codes how many would match with each of the most frequent codes
 */
record FindingPage(int total, int matching, List<Count> severities, List<Count> codes, List<Finding> items) {
    private static final int MAX_COUNTS = 16;
    private static final Comparator<Finding> OPEN_AND_WORST_FIRST = Comparator.comparing(
                    (Finding finding) -> finding.clearedAt() != null)
            .thenComparing(Findings.WORST_FIRST);

    record Count(String name, int count) {}

    /** Takes findings one at a time, and holds only those that may come before the end of the range. */
    static final class Builder {
        private final FindingFilter filter;
        private final long end;
        private final Map<String, Integer> severities = new HashMap<>();
        private final Map<String, Integer> codes = new HashMap<>();
        private final List<Finding> first = new ArrayList<>();
        private int total;
        private int matching;

        Builder(FindingFilter filter) {
            this.filter = filter;
            end = (long) filter.from() + filter.limit();
        }

        void add(Finding finding) {
            total++;
            if (!filter.matchesText(finding)) {
                return;
            }
            if (filter.matchesCode(finding)) {
                severities.merge(finding.severity(), 1, Integer::sum);
            }
            if (filter.matchesSeverity(finding)) {
                codes.merge(finding.code(), 1, Integer::sum);
            }
            if (filter.matchesCode(finding) && filter.matchesSeverity(finding)) {
                matching++;
                first.add(finding);
                if (first.size() >= 2 * end) {
                    cut();
                }
            }
        }

        FindingPage build() {
            cut();
            List<Finding> items = first.stream().skip(filter.from()).toList();
            return new FindingPage(total, matching, mostFrequent(severities), mostFrequent(codes), items);
        }

        private void cut() {
            first.sort(OPEN_AND_WORST_FIRST);
            first.subList((int) Math.min(end, first.size()), first.size()).clear();
        }

        private static List<Count> mostFrequent(Map<String, Integer> counts) {
            return counts.entrySet().stream()
                    .map(entry -> new Count(entry.getKey(), entry.getValue()))
                    .sorted(Comparator.comparingInt(Count::count).reversed().thenComparing(Count::name))
                    .limit(MAX_COUNTS)
                    .toList();
        }
    }
}
