package io.gpuplace.coordinator;

import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.api.Json;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Locale;
import java.util.Objects;
import tools.jackson.databind.JsonNode;

/** Holds real answers against the API's description. Unlike a reader, it also refuses a field that is not described. */
final class OpenApi {
    static final JsonNode DOCUMENT = load();

    private OpenApi() {}

    static void check(String method, String path, Http.Answer answer) {
        String type =
                Objects.requireNonNullElse(answer.header("Content-Type"), "").replaceAll(";.*", "");
        if (answer.status() >= 400) {
            assertThat(type).as(answer.text()).isEqualTo("application/problem+json");
            match(DOCUMENT.at("/components/schemas/Problem"), answer.json(), "problem");
            return;
        }
        JsonNode described = DOCUMENT.get("paths").properties().stream()
                .filter(route -> path.matches(route.getKey().replaceAll("\\{\\w+}", "[^/]+")))
                .map(route -> route.getValue()
                        .path(method.toLowerCase(Locale.ROOT))
                        .path("responses")
                        .get(String.valueOf(answer.status())))
                .filter(Objects::nonNull)
                .findAny()
                .orElseThrow(() -> new AssertionError(
                        method + " " + path + " answered " + answer.status() + ", which is not described"));
        if (!answer.text().isEmpty()) {
            assertThat(described.path("content").propertyNames()).contains(type);
            if (type.equals("application/json")) {
                match(described.get("content").get(type).get("schema"), answer.json(), path);
            }
        }
    }

    static void match(JsonNode given, JsonNode value, String where) {
        JsonNode schema =
                given.has("$ref") ? DOCUMENT.at(given.get("$ref").asString().substring(1)) : given;
        JsonNode type = schema.get("type");
        // Of a list of types, the second is "null".
        boolean fits = (type.isArray() && value.isNull())
                || switch ((type.isArray() ? type.get(0) : type).asString()) {
                    case "object" -> value.isObject();
                    case "array" -> value.isArray();
                    case "integer" -> value.isIntegralNumber();
                    case "number" -> value.isNumber();
                    case "boolean" -> value.isBoolean();
                    default ->
                        value.isString()
                                && (!schema.has("format") || value.asString().matches("\\d{4}-.*T.*Z"));
                };
        if (!fits || !schema.path("required").valueStream().allMatch(name -> value.has(name.asString()))) {
            throw new AssertionError(where + " is " + value + ", which does not fit " + schema);
        }
        if (value.isArray()) {
            value.forEach(element -> match(schema.get("items"), element, where + "[]"));
        } else if (value.isObject() && !schema.has("additionalProperties")) {
            value.forEachEntry((name, field) -> match(
                    Objects.requireNonNull(
                            schema.get("properties").get(name), () -> where + "." + name + " is not described"),
                    field,
                    where + "." + name));
        }
    }

    private static JsonNode load() {
        try (InputStream in = Json.class.getResourceAsStream("openapi.json")) {
            return Json.read(in.readAllBytes(), JsonNode.class);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
