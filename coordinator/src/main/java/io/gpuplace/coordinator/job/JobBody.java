package io.gpuplace.coordinator.job;

import io.gpuplace.api.Placement;
import io.gpuplace.api.Rank;
import io.gpuplace.coordinator.http.Documents;
import io.gpuplace.coordinator.http.Problem;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;

/**
 * The JSON of a job, cut so that its ranks can be parsed a stretch at a time. As objects, the largest body allowed
 * would fill the heap.
 */
final class JobBody implements Iterable<List<Rank>> {
    private static final int RANKS_PER_STRETCH = 1000;
    private static final int BYTES_PER_STRETCH = 512 << 10;
    private static final int LARGEST_RANK = 512 << 10;
    private static final int LARGEST_HEAD = 16 << 20;

    private final byte[] json;
    private final List<Stretch> stretches = new ArrayList<>();
    private int listStart = -1;
    private int listEnd = -1;

    private record Stretch(int firstIndex, int start, int end) {}

    JobBody(byte[] json) {
        this.json = json;
        try (JsonParser parser = Documents.scan(json)) {
            if (parser.nextToken() != JsonToken.START_OBJECT) {
                throw Problem.invalid("body", "must be a JSON object");
            }
            for (String name = parser.nextName(); name != null; name = parser.nextName()) {
                if (name.equals("ranks") && listStart >= 0) {
                    throw Problem.invalid("ranks", "is given twice");
                }
                if (parser.nextToken() == JsonToken.START_ARRAY && name.equals("ranks")) {
                    cut(parser);
                } else {
                    parser.skipChildren();
                }
            }
        } catch (JacksonException e) {
            throw Documents.explain(e, "", 0);
        }
    }

    /** The job without its ranks. */
    Placement head() {
        int length = json.length - (listEnd - listStart);
        if (length > LARGEST_HEAD) {
            throw Problem.at(
                    413,
                    "body",
                    "holds more than " + (LARGEST_HEAD >> 20) + " MiB besides its ranks. Send it in several parts.");
        }
        if (listStart < 0) {
            return Documents.parse(json, Placement.class);
        }
        byte[] rest = Arrays.copyOf(json, length);
        System.arraycopy(json, listEnd, rest, listStart, json.length - listEnd);
        return Documents.parse(rest, Placement.class);
    }

    void checkRanks(int size) {
        var taken = new BitSet();
        stretches.forEach(stretch -> JobRules.checkRanks(parse(stretch), stretch.firstIndex(), size, taken));
    }

    @Override
    public Iterator<List<Rank>> iterator() {
        return stretches.stream().map(this::parse).iterator();
    }

    private void cut(JsonParser parser) {
        listStart = offset(parser) + 1;
        Stretch open = null;
        for (int index = 0; parser.nextToken() != JsonToken.END_ARRAY; index++) {
            if (parser.currentToken() != JsonToken.START_OBJECT) {
                throw Problem.invalid("ranks[" + index + "]", "must be an object");
            }
            int start = offset(parser);
            int end = offset(parser.skipChildren()) + 1;
            if (end - start > LARGEST_RANK) {
                throw Problem.at(413, "ranks[" + index + "]", "is larger than " + (LARGEST_RANK >> 10) + " KiB");
            }
            if (open != null
                    && (index - open.firstIndex() == RANKS_PER_STRETCH || end - open.start() > BYTES_PER_STRETCH)) {
                stretches.add(open);
                open = null;
            }
            open = open == null ? new Stretch(index, start, end) : new Stretch(open.firstIndex(), open.start(), end);
        }
        if (open != null) {
            stretches.add(open);
        }
        listEnd = offset(parser);
    }

    private List<Rank> parse(Stretch stretch) {
        byte[] list = Arrays.copyOfRange(json, stretch.start() - 1, stretch.end() + 1);
        list[0] = '[';
        list[list.length - 1] = ']';
        return List.of(Documents.parse(list, Rank[].class, "ranks", stretch.firstIndex()));
    }

    private static int offset(JsonParser parser) {
        return (int) parser.currentTokenLocation().getByteOffset();
    }
}
