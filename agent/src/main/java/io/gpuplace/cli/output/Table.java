package io.gpuplace.cli.output;

import io.gpuplace.base.Text;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Aligned columns. What is unknown or empty shows as "-", and no cell can hold a control character. */
public final class Table {
    private final List<List<String>> rows = new ArrayList<>();
    private final int[] widths;

    public Table(String... headings) {
        widths = new int[headings.length];
        add(Arrays.asList(headings));
    }

    public void row(@Nullable Object... cells) {
        List<String> texts = new ArrayList<>();
        for (Object cell : cells) {
            texts.add(cell == null || cell.toString().isEmpty() ? "-" : Text.printable(cell.toString()));
        }
        add(texts);
    }

    private void add(List<String> cells) {
        for (int column = 0; column < widths.length; column++) {
            widths[column] = Math.max(widths[column], width(cells.get(column)));
        }
        rows.add(cells);
    }

    private static int width(String cell) {
        return cell.codePointCount(0, cell.length());
    }

    /** The lines, without a newline after the last. */
    @Override
    public String toString() {
        List<String> lines = new ArrayList<>();
        for (List<String> cells : rows) {
            StringBuilder line = new StringBuilder();
            for (int column = 0; column < widths.length; column++) {
                line.append(cells.get(column)).repeat(' ', widths[column] - width(cells.get(column)) + 2);
            }
            lines.add(line.toString().stripTrailing());
        }
        return String.join("\n", lines);
    }
}
