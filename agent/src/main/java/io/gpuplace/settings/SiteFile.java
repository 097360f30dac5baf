package io.gpuplace.settings;

import io.gpuplace.base.Refusal;
import io.gpuplace.base.Text;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Reads the site's file: lines of {@code GPUPLACE_NAME=value}, as data and never as a script. */
final class SiteFile {
    private static final int LIMIT_BYTES = 1 << 20;

    private SiteFile() {}

    static Map<String, String> read(Path file) {
        try (InputStream input = Files.newInputStream(file)) {
            byte[] bytes = input.readNBytes(LIMIT_BYTES + 1);
            if (bytes.length > LIMIT_BYTES) {
                throw Refusal.badInput(file + " is larger than 1 MiB, so it is not a settings file.");
            }
            boolean utf16 = bytes.length > 1 && (bytes[0] & bytes[1] & 0xfe) == 0xfe;
            return parse(file, new String(bytes, utf16 ? StandardCharsets.UTF_16 : StandardCharsets.UTF_8));
        } catch (IOException failure) {
            throw Refusal.badInput("can't read " + file + ": " + Refusal.reason(failure) + ".");
        }
    }

    private static Map<String, String> parse(Path file, String text) {
        Map<String, String> values = new HashMap<>();
        int number = 0;
        for (String raw :
                text.replace("\ufeff", "").replace('\u00a0', ' ').lines().toList()) {
            number++;
            String line = raw.strip();
            if (line.isEmpty() || line.startsWith("#")) {
                continue;
            }
            line = line.startsWith("export ") ? line.substring("export ".length()) : line;
            int equals = line.indexOf('=');
            try {
                if (equals < 0) {
                    throw Refusal.badInput(Text.quote(line) + " is not NAME=value.");
                }
                values.put(
                        checkedName(line.substring(0, equals).strip()),
                        value(line.substring(equals + 1).strip()));
            } catch (Refusal refusal) {
                throw refusal.at(file + ", line " + number);
            }
        }
        return values;
    }

    /** A near miss is a typing error. Any other name of ours may be a later version's, and is let through. */
    private static String checkedName(String name) {
        List<String> known = new ArrayList<>();
        for (Setting setting : Setting.values()) {
            known.add(setting.variable());
        }
        if (known.contains(name)) {
            return name;
        }
        String meant = Text.closest(name, known).orElse(null);
        if (meant != null) {
            throw Refusal.badInput("there is no setting " + Text.quote(name) + ". Did you mean " + meant + "?");
        }
        if (!name.startsWith("GPUPLACE_")) {
            throw Refusal.badInput("there is no setting " + Text.quote(name) + ". Names begin with GPUPLACE_.");
        }
        return name;
    }

    private static String value(String text) {
        if (text.startsWith("\"") || text.startsWith("'")) {
            int end = text.indexOf(text.charAt(0), 1);
            if (end < 0) {
                throw Refusal.badInput("the quotation mark is not closed.");
            }
            return text.substring(1, end);
        }
        int comment = text.replace('\t', ' ').indexOf(" #");
        return comment < 0 ? text : text.substring(0, comment).strip();
    }
}
