package io.gpuplace.coordinator.store;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.zip.Deflater;
import java.util.zip.DeflaterOutputStream;
import java.util.zip.InflaterInputStream;

/** The form in which large documents are stored. */
public final class Deflated {
    private Deflated() {}

    /** @param level one of {@link Deflater}'s */
    public static byte[] pack(byte[] json, int level) {
        var packed = new ByteArrayOutputStream(2048);
        try (var deflater = new Deflater(level);
                var out = new DeflaterOutputStream(packed, deflater, 2048)) {
            out.write(json);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return packed.toByteArray();
    }

    public static byte[] unpack(byte[] packed) {
        try (var in = new InflaterInputStream(new ByteArrayInputStream(packed))) {
            return in.readAllBytes();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
