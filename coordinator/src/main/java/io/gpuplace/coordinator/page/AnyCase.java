package io.gpuplace.coordinator.page;

import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.IntStream;

/** Finds names by their start, in any case, with an index that tells cases apart. */
final class AnyCase {
    private AnyCase() {}

    /**
     * Unless the text matches as typed, this follows both cases of each letter for as long as some name begins that way.
     *
     * @param startingWith gives up to so many names that begin with exactly this text
     */
    static List<String> startingWith(String text, int limit, BiFunction<String, Integer, List<String>> startingWith) {
        List<String> asTyped = startingWith.apply(text, limit);
        if (!asTyped.isEmpty()) {
            return asTyped;
        }
        List<String> prefixes = List.of("");
        for (int letter : text.codePoints().toArray()) {
            prefixes = prefixes.stream()
                    .flatMap(prefix -> IntStream.of(Character.toLowerCase(letter), Character.toUpperCase(letter))
                            .distinct()
                            .mapToObj(each -> prefix + Character.toString(each)))
                    .filter(prefix -> !startingWith.apply(prefix, 1).isEmpty())
                    .limit(limit)
                    .toList();
        }
        return prefixes.stream()
                .flatMap(prefix -> startingWith.apply(prefix, limit).stream())
                .limit(limit)
                .toList();
    }
}
