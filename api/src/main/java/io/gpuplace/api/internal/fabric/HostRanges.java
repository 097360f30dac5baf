package io.gpuplace.api.internal.fabric;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.StringJoiner;

/** Writes nodes as one of Slurm's host lists, such as {@code gpu[01-03,07],head}. */
public final class HostRanges {
    private static final int MAX_DIGITS = 9;

    private HostRanges() {}

    /** Sorted by name. */
    public static String of(Collection<String> nodes) {
        List<String> sorted = new ArrayList<>(nodes);
        sorted.sort(NodeNames::compare);
        StringJoiner list = new StringJoiner(",");
        for (int from = 0; from < sorted.size(); ) {
            String stem = stem(sorted.get(from));
            List<String> numbers = new ArrayList<>(List.of(sorted.get(from++).substring(stem.length())));
            while (from < sorted.size()
                    && !numbers.getFirst().isEmpty()
                    && stem(sorted.get(from)).equals(stem)) {
                numbers.add(sorted.get(from++).substring(stem.length()));
            }
            list.add(stem + (numbers.size() == 1 ? numbers.getFirst() : "[" + ranges(numbers) + "]"));
        }
        return list.toString();
    }

    private static String stem(String name) {
        int end = name.length();
        while (end > Math.max(0, name.length() - MAX_DIGITS)
                && name.charAt(end - 1) >= '0'
                && name.charAt(end - 1) <= '9') {
            end--;
        }
        return name.substring(0, end);
    }

    private static String ranges(List<String> numbers) {
        StringJoiner ranges = new StringJoiner(",");
        for (int first = 0, last = 0; first < numbers.size(); first = ++last) {
            while (last + 1 < numbers.size() && follows(numbers.get(last), numbers.get(last + 1))) {
                last++;
            }
            ranges.add(numbers.get(first) + (last == first ? "" : "-" + numbers.get(last)));
        }
        return ranges.toString();
    }

    private static boolean follows(String number, String next) {
        String plain = Integer.toString(Integer.parseInt(number) + 1);
        return next.equals("0".repeat(Math.max(0, number.length() - plain.length())) + plain);
    }
}
