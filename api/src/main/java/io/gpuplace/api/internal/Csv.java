package io.gpuplace.api.internal;

import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Lines of CSV that are safe to open in a spreadsheet. */
public final class Csv {
    private Csv() {}

    public static String line(@Nullable Object... cells) {
        var line = new StringJoiner(",", "", "\r\n");
        for (Object cell : cells) {
            line.add(cell == null ? "" : cell(cell.toString()));
        }
        return line.toString();
    }

    /** A spreadsheet would run a cell that begins like a formula; an apostrophe makes it text. */
    private static String cell(String value) {
        String start = value.stripLeading();
        String safe = !start.isEmpty() && "=+-@".indexOf(start.charAt(0)) >= 0 ? "'" + value : value;
        return safe.chars().anyMatch(c -> c == ',' || c == ';' || c == '"' || c < ' ')
                ? '"' + safe.replace("\"", "\"\"") + '"'
                : safe;
    }
}
