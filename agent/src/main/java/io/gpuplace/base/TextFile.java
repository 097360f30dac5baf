package io.gpuplace.base;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/** Files that people write: UTF-8, or UTF-16 where a byte order mark says so. A device or a pipe will do for a file. */
public final class TextFile {
    private TextFile() {}

    /** @throws IOException also if it has more bytes than the limit, which is a whole number of KiB */
    public static String read(Path file, int limit) throws IOException {
        byte[] bytes = head(file, limit + 1);
        if (bytes.length > limit) {
            throw new IOException("it is larger than " + (limit >> 10) + " KiB");
        }
        return decode(bytes);
    }

    /** Up to that many bytes. */
    public static byte[] head(Path file, int count) throws IOException {
        try (InputStream input = Files.newInputStream(file)) {
            return input.readNBytes(count);
        }
    }

    /** The text without byte order marks. What can't be decoded becomes U+FFFD. */
    public static String decode(byte[] bytes) {
        boolean utf16 = bytes.length > 1 && (bytes[0] & bytes[1] & 0xfe) == 0xfe;
        return new String(bytes, utf16 ? StandardCharsets.UTF_16 : StandardCharsets.UTF_8).replace("\ufeff", "");
    }
}
