package io.gpuplace.check.pairs;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Two different nodes. */
record Pair(Part.Host one, Part.Host other) {
    /** All that its traffic is known to pass. */
    List<Part> parts() {
        List<Part> parts = new ArrayList<>(List.of(one, other));
        parts.addAll(one.uplinksTo(other));
        return parts;
    }

    /** All that its traffic may pass. */
    List<Part> possibleParts() {
        List<Part> parts = new ArrayList<>(List.of(one, other));
        parts.addAll(one.possibleUplinksTo(other));
        return parts;
    }

    /** The same whichever node comes first. */
    Set<String> names() {
        return Set.of(one.name(), other.name());
    }

    /** Equal for pairs that should be equally fast. Within an NVLink domain a pair may not use the network at all. */
    Object kind() {
        return List.of(Set.copyOf(List.of(one.kind(), other.kind())), sharesDomain());
    }

    private boolean sharesDomain() {
        return one.domain() != null && one.domain().equals(other.domain());
    }

    String label() {
        return one.name() + " and " + other.name();
    }
}
