package io.gpuplace.coordinator;

import io.gpuplace.api.Json;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;
import tools.jackson.databind.util.RawValue;

/** Damages a document: mostly its values, so that it stays JSON, and now and then its bytes. */
final class JsonMutator {
    private static final List<String> NUMBERS = List.of(
            "0",
            "1",
            "-1",
            "1024",
            "1048575",
            "1048576",
            "2147483647",
            "-2147483648",
            "4294967296",
            "9223372036854775807",
            "-9223372036854775808",
            "1e308",
            "1e999",
            "1e-999",
            "0.5",
            "-0.0");
    private static final List<String> TEXTS = List.of(
            "",
            " ",
            "a/b",
            "..",
            "%",
            "a\\u0000b",
            "a\\nb",
            "\\ud800",
            "\\ud83d\\ude00",
            "\\\"\\\\",
            "'; --",
            "=1+1",
            "x".repeat(200),
            "x".repeat(201),
            "é".repeat(9000),
            "0-2147483647",
            "9-1,,-",
            "NaN",
            "running",
            "finished",
            "lost",
            "placed",
            "silent",
            "critical",
            "1970-01-01T00:00:00Z",
            "9999-12-31T23:59:59Z",
            "+1000000000-12-31T23:59:59Z",
            "-1000000000-01-01T00:00:00Z");
    private static final List<String> SHAPES =
            List.of("null", "true", "false", "[]", "{}", "[null]", "[{}]", "[[]]", "{\"a\":null}");

    private final Random random;

    JsonMutator(Random random) {
        this.random = random;
    }

    byte[] damage(String document) {
        JsonNode root = Json.read(document, JsonNode.class);
        do {
            List<Runnable> changes = new ArrayList<>();
            collect(root, changes);
            any(changes).run();
        } while (random.nextInt(3) == 0);
        byte[] bytes = Json.write(root).getBytes(StandardCharsets.UTF_8);
        if (random.nextInt(12) == 0) {
            bytes[random.nextInt(bytes.length)] = (byte) random.nextInt(256);
        }
        return bytes;
    }

    private void collect(JsonNode node, List<Runnable> changes) {
        if (node instanceof ObjectNode object) {
            object.forEachEntry((name, value) -> changes.add(() -> {
                if (random.nextInt(6) == 0) {
                    object.remove(name);
                } else {
                    object.putRawValue(name, new RawValue(insteadOf(value)));
                }
            }));
        } else if (node instanceof ArrayNode list && !list.isEmpty()) {
            changes.add(() -> list.add(list.get(0).deepCopy()));
            changes.add(() -> list.addRawValue(new RawValue(insteadOf(list.get(0)))));
        }
        node.forEach(child -> collect(child, changes));
    }

    private String insteadOf(JsonNode value) {
        int kind = random.nextInt(4) == 0 ? random.nextInt(3) : value.isNumber() ? 0 : value.isString() ? 1 : 2;
        return kind == 0 ? any(NUMBERS) : kind == 1 ? '"' + any(TEXTS) + '"' : any(SHAPES);
    }

    private <T> T any(List<T> items) {
        return items.get(random.nextInt(items.size()));
    }
}
