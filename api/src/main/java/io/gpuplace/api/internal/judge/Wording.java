package io.gpuplace.api.internal.judge;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.TreeSet;

/** Pieces of the judge's sentences, which stay short however large the job. */
final class Wording {
    private static final int MAX_RANGES = 8;

    private Wording() {}

    /** "rank 2", "ranks 9 and 14", "ranks 0-8, 10 and 15". */
    static String ranks(Collection<Integer> ranks) {
        List<Integer> sorted = List.copyOf(new TreeSet<>(ranks));
        List<String> pieces = new ArrayList<>();
        int next = 0;
        while (next < sorted.size() && pieces.size() < MAX_RANGES) {
            int last = next;
            while (last + 1 < sorted.size() && sorted.get(last + 1) == sorted.get(last) + 1) {
                last++;
            }
            boolean isRange = last - next > 1;
            pieces.add(sorted.get(next) + (isRange ? "-" + sorted.get(last) : ""));
            next = isRange ? last + 1 : next + 1;
        }
        if (next < sorted.size()) {
            pieces.add((sorted.size() - next) + " more");
        }
        String end = pieces.removeLast();
        return (sorted.size() == 1 ? "rank " : "ranks ")
                + (pieces.isEmpty() ? "" : String.join(", ", pieces) + " and ")
                + end;
    }

    /** "Rank 2 waits", "Ranks 0-3 wait". */
    static String ranks(Collection<Integer> ranks, String singular, String plural) {
        return capital(ranks(ranks)) + " " + (ranks.size() == 1 ? singular : plural);
    }

    static String capital(String text) {
        return Character.toUpperCase(text.charAt(0)) + text.substring(1);
    }

    /** "10 s", "4 min". */
    static String time(long millis) {
        long seconds = Math.round(millis / 1000.0);
        return seconds < 120 ? seconds + " s" : seconds / 60 + " min";
    }

    /** "1 rank waits", "3 ranks wait". */
    static String waiting(int count) {
        return count + (count == 1 ? " rank waits" : " ranks wait");
    }
}
