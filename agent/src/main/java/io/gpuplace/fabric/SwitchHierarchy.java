package io.gpuplace.fabric;

import io.gpuplace.api.Fabric;
import io.gpuplace.base.Refusal;
import io.gpuplace.base.Text;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Switches that are declared with what is below them, in any order. It checks them, and works out their levels. */
final class SwitchHierarchy {
    private final Map<String, Declared> declared = new LinkedHashMap<>();
    private final Map<String, Integer> levels = new HashMap<>();
    private final Set<String> descending = new HashSet<>();

    private record Declared(String name, List<String> nodes, List<String> children, String line) {}

    /** @param line where it is declared, such as "line 3" */
    void declare(String name, List<String> nodes, List<String> children, String line) {
        Declared earlier = declared.putIfAbsent(name, new Declared(name, nodes, children, line));
        if (earlier != null) {
            throw Refusal.badInput(Text.quote(name) + " is already defined, in " + earlier.line() + ".");
        }
    }

    List<Fabric.Switch> switches() {
        List<Fabric.Switch> switches = new ArrayList<>();
        for (Declared each : declared.values()) {
            switches.add(new Fabric.Switch(each.name(), level(each), each.nodes(), List.of(), each.children()));
        }
        return switches;
    }

    private int level(Declared parent) {
        Integer known = levels.get(parent.name());
        if (known != null) {
            return known;
        }
        if (!descending.add(parent.name())) {
            throw refusal(parent, Text.quote(parent.name()) + " is below itself.");
        }
        int level = 0;
        for (String name : parent.children()) {
            Declared child = declared.get(name);
            if (child == null) {
                throw refusal(parent, "the switch " + Text.quote(name) + " is not defined.");
            }
            // Checked on the way down too, or a long chain would overflow the stack first.
            level = descending.size() > Fabric.MAX_LEVEL ? descending.size() : Math.max(level, level(child) + 1);
        }
        if (level > Fabric.MAX_LEVEL) {
            throw refusal(parent, "there are more than " + Fabric.MAX_LEVEL + " levels above the leaves.");
        }
        descending.remove(parent.name());
        levels.put(parent.name(), level);
        return level;
    }

    private static Refusal refusal(Declared at, String message) {
        return Refusal.badInput(message).at(at.line());
    }
}
