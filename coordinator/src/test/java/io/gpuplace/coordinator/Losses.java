package io.gpuplace.coordinator;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import tools.jackson.databind.JsonNode;

/** What a later JSON document lacks or has altered of an earlier one. Additions are no loss. */
final class Losses {
    /** Words for people, which may be improved. */
    private static final Set<String> PROSE = Set.of("description", "summary", "info");

    private final List<String> found = new ArrayList<>();
    private final boolean description;

    private Losses(boolean description) {
        this.description = description;
    }

    /** Of an answer, whose lists must keep their order and length. A finding's message may be reworded. */
    static List<String> ofAnswer(JsonNode earlier, JsonNode later) {
        var losses = new Losses(false);
        losses.compare("", earlier, later);
        return losses.found;
    }

    /** Of an OpenAPI document, whose lists may grow, except by something that is required. */
    static List<String> ofDescription(JsonNode earlier, JsonNode later) {
        var losses = new Losses(true);
        losses.compare("", earlier, later);
        return losses.found;
    }

    private void compare(String path, JsonNode earlier, JsonNode later) {
        if (later.isMissingNode()) {
            found.add(path + " is gone");
        } else if (earlier.isObject() && later.isObject()) {
            compareFields(path, earlier, later);
        } else if (earlier.isArray() && later.isArray() && description && !path.endsWith("/required")) {
            compareMembers(path, earlier, later);
        } else if (earlier.isArray() && later.isArray() && earlier.size() == later.size()) {
            for (int i = 0; i < earlier.size(); i++) {
                compare(path + "/" + i, earlier.get(i), later.get(i));
            }
        } else if (!earlier.equals(later) && !(path.endsWith("/message") && !description)) {
            found.add(path + " was " + earlier + " and is " + later);
        }
    }

    private void compareFields(String path, JsonNode earlier, JsonNode later) {
        earlier.forEachEntry((name, value) -> {
            if (!description || !PROSE.contains(name)) {
                compare(path + "/" + name, value, later.path(name));
            }
        });
        if (description && !earlier.has("required") && later.has("required")) {
            found.add(path + " has become required");
        }
    }

    private void compareMembers(String path, JsonNode earlier, JsonNode later) {
        earlier.valueStream()
                .filter(old -> later.valueStream()
                        .noneMatch(next -> ofDescription(old, next).isEmpty()))
                .forEach(old -> found.add(path + " lacks " + old));
        later.valueStream()
                .filter(next -> next.path("required").asBoolean(false))
                .filter(next ->
                        earlier.valueStream().noneMatch(old -> old.path("name").equals(next.path("name"))))
                .forEach(next -> found.add(path + " requires " + next));
    }
}
