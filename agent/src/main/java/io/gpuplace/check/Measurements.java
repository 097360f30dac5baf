package io.gpuplace.check;

import io.gpuplace.base.Line;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import org.jspecify.annotations.Nullable;

/** Named measurements, in order. What is unknown or not finite is left out. */
public final class Measurements {
    private static final MathContext SHOWN = new MathContext(4);

    private final Map<String, Object> values = new LinkedHashMap<>();

    /** The start of a table's row. */
    public static Measurements of(RankGpu rankGpu) {
        return new Measurements()
                .with("rank", rankGpu.rank())
                .with("node", rankGpu.node())
                .with("gpu", rankGpu.gpu().uuid().text());
    }

    public Measurements with(String name, @Nullable Object value) {
        if (value instanceof Double number) {
            if (Double.isFinite(number)) {
                values.put(name, BigDecimal.valueOf(number).round(SHOWN).doubleValue());
            }
        } else if (value != null) {
            values.put(name, value);
        }
        return this;
    }

    public Measurements withTable(String name, List<Measurements> rows) {
        return with(name, rows.stream().map(Measurements::toMap).toList());
    }

    public Map<String, Object> toMap() {
        return values;
    }

    /** A number as messages show it. */
    public static String text(double number) {
        if (!Double.isFinite(number)) {
            return Double.toString(number);
        }
        BigDecimal rounded = BigDecimal.valueOf(number).round(SHOWN).stripTrailingZeros();
        return Math.abs(number) >= 1 && Math.abs(number) < 1e9 ? rounded.toPlainString() : rounded.toString();
    }

    /** In the largest binary unit of which there is at least one. */
    public static String size(long bytes) {
        List<String> units = List.of("bytes", "KiB", "MiB", "GiB", "TiB");
        int unit = Math.min(units.size() - 1, (Long.SIZE - 1 - Long.numberOfLeadingZeros(bytes | 1)) / 10);
        return text((double) bytes / (1L << (10 * unit))) + " " + units.get(unit);
    }

    /** Billions a second. */
    public static double giga(double amount, double seconds) {
        return amount / seconds / 1e9;
    }

    /** The greatest value of a field among the ranks' lines. */
    public static double max(List<Line> lines, String field) {
        return lines.stream().mapToDouble(line -> line.decimal(field)).max().orElseThrow();
    }

    /** Of two in the middle, the greater. */
    public static <T> double median(List<T> items, ToDoubleFunction<T> value) {
        return items.stream().mapToDouble(value).sorted().toArray()[items.size() / 2];
    }
}
