package io.gpuplace.launcher;

import io.gpuplace.base.Refusal;
import io.gpuplace.base.Text;
import java.util.ArrayList;
import java.util.List;

/** Slurm's short form of a list of nodes, such as {@code head,gpu[01-03,07]}. */
public final class HostList {
    private HostList() {}

    /** @throws Refusal if the text is malformed, or stands for more nodes than a job may have ranks */
    public static List<String> expand(String list) {
        List<String> all = new ArrayList<>();
        List<String> names = List.of("");
        for (int i = 0; i <= list.length(); i++) {
            if (i == list.length() || list.charAt(i) == ',') {
                all.addAll(names);
                names = List.of("");
            } else if (list.charAt(i) == '[') {
                int end = list.indexOf(']', i);
                names = product(names, numbers(end < 0 ? "" : list.substring(i + 1, end), list), all.size(), list);
                i = end;
            } else {
                int end = i;
                while (end < list.length() && list.charAt(end) != ',' && list.charAt(end) != '[') {
                    end++;
                }
                names = product(names, List.of(list.substring(i, end)), all.size(), list);
                i = end - 1;
            }
        }
        return all;
    }

    private static List<String> numbers(String ranges, String list) {
        List<String> numbers = new ArrayList<>();
        for (String range : Text.split(ranges, ',')) {
            List<String> ends = Text.split(range, '-');
            int first = Text.natural(ends.getFirst()).orElseThrow(() -> malformed(list));
            int last = Text.natural(ends.getLast()).orElseThrow(() -> malformed(list));
            if (ends.size() > 2 || last < first || numbers.size() + last - first >= RankIdentity.MOST_RANKS) {
                throw malformed(list);
            }
            for (int number = first; number <= last; number++) {
                String digits = Integer.toString(number);
                numbers.add("0".repeat(Math.max(0, ends.getFirst().length() - digits.length())) + digits);
            }
        }
        return numbers;
    }

    private static List<String> product(List<String> stems, List<String> endings, int earlier, String list) {
        if (earlier + (long) stems.size() * endings.size() > RankIdentity.MOST_RANKS) {
            throw malformed(list);
        }
        List<String> names = new ArrayList<>();
        stems.forEach(stem -> endings.forEach(ending -> names.add(stem + ending)));
        return names;
    }

    private static Refusal malformed(String list) {
        return Refusal.badInput(Text.quote(list) + " is not a list of nodes such as gpu[01-03,07].");
    }
}
