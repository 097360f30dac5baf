package io.gpuplace.coordinator.metrics;

import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import org.jspecify.annotations.Nullable;

/** Writes Prometheus's text format straight to a stream. A registry would hold a million series as objects. */
final class Exposition {
    private final OutputStream out;
    private byte[] name = new byte[0];
    private String header = "";

    Exposition(OutputStream out) {
        this.out = out;
    }

    /** Begins a family, which is left out if it gets no sample. */
    void family(String series, String help) {
        name = bytes(series + "{");
        header = "# HELP " + series + " " + help + "\n# TYPE " + series
                + (series.endsWith("_total") ? " counter\n" : " gauge\n");
    }

    /** Writes a sample, unless its value is unknown. */
    void sample(byte[] labels, String moreLabels, double value) {
        if (Double.isNaN(value)) {
            return;
        }
        try {
            if (!header.isEmpty()) {
                out.write(bytes(header));
                header = "";
            }
            out.write(name);
            out.write(labels);
            out.write(bytes(moreLabels + "} "
                    + (value == (long) value ? Long.toString((long) value) : Double.toString(value)) + "\n"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The labels that every series of a node begins with. */
    static String nodeLabels(String node, boolean simulated) {
        return label("node", node).substring(1) + (simulated ? ",simulated=\"true\"" : "");
    }

    /** A label that follows another, or nothing if its value is unknown. */
    static String label(String key, @Nullable Object value) {
        return value == null
                ? ""
                : "," + key + "=\""
                        + value.toString()
                                .replace("\\", "\\\\")
                                .replace("\"", "\\\"")
                                .replace("\n", "\\n") + '"';
    }

    static byte[] bytes(String text) {
        return text.getBytes(StandardCharsets.UTF_8);
    }
}
