package io.gpuplace.coordinator.web;

import io.gpuplace.coordinator.node.Fleet;
import io.gpuplace.coordinator.node.Layout;
import io.gpuplace.coordinator.node.NodeState;
import io.gpuplace.coordinator.store.Database;
import io.gpuplace.coordinator.store.Replica;
import io.gpuplace.coordinator.store.Sql;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Component;

/** Finds jobs, nodes, GPUs and users by a piece of their names. Every query walks an index, so none grows with the history. */
@Component
final class Search {
    private static final int MOST_OF_A_KIND = 6;

    /** Fewer characters than this begin too many UUIDs to mean one. */
    private static final int SHORTEST_UUID = 4;

    private static final int UUID_KIND_LENGTH = "GPU-".length();

    private final Fleet fleet;
    private final Replica replica;
    private final Sql sql;

    /** @param node where a GPU is */
    record Match(String kind, String name, @Nullable String node) {}

    Search(Fleet fleet, Replica replica, Database database) {
        this.fleet = fleet;
        this.replica = replica;
        this.sql = database.sql();
    }

    /** Whole names first. */
    List<Match> find(String text) {
        replica.refresh();
        return Stream.of(
                        beginning("jobs", "id", text).stream().map(id -> new Match("job", id, null)),
                        nodes(text).map(name -> new Match("node", name, null)),
                        beginning("jobs", "owner", text).stream().map(user -> new Match("user", user, null)),
                        gpus(text))
                .flatMap(matches -> matches)
                .sorted(Comparator.comparing(match -> !match.name().equalsIgnoreCase(text)))
                .toList();
    }

    private Stream<String> nodes(String text) {
        String piece = text.toLowerCase(Locale.ROOT);
        return fleet.after("")
                .map(NodeState::name)
                .filter(name -> name.toLowerCase(Locale.ROOT).contains(piece))
                .sorted(Comparator.comparingInt(String::length))
                .limit(MOST_OF_A_KIND);
    }

    private Stream<Match> gpus(String text) {
        if (text.length() < SHORTEST_UUID) {
            return Stream.empty();
        }
        Map<String, Match> found = new LinkedHashMap<>();
        NodeState holder = fleet.nodeOf(text);
        if (holder != null) {
            found.put(text, new Match("gpu", text, holder.name()));
        }
        for (NodeState node : fleet.all()) {
            for (Layout.GpuSlot gpu : node.layout().gpus()) {
                if (found.size() < MOST_OF_A_KIND && begins(gpu.uuid(), text)) {
                    found.putIfAbsent(gpu.uuid(), new Match("gpu", gpu.uuid(), node.name()));
                }
            }
        }
        // A GPU that has left the cluster, or has no agent, is known from the jobs that ran on it.
        for (String prefix : List.of(text, "GPU-" + text)) {
            beginning("rank_gpus", "gpu", prefix).forEach(gpu -> found.putIfAbsent(gpu, new Match("gpu", gpu, null)));
        }
        return found.values().stream().limit(MOST_OF_A_KIND);
    }

    /** In either case, and with or without its "GPU-" or "MIG-". */
    private static boolean begins(String uuid, String text) {
        return uuid.regionMatches(true, 0, text, 0, text.length())
                || uuid.regionMatches(true, UUID_KIND_LENGTH, text, 0, text.length());
    }

    /** Steps from one distinct value to the next, where "select distinct" would read all the rows of each. */
    private List<String> beginning(String table, String column, String prefix) {
        String query = "select " + column + " from " + table + " where " + column + " %s ? order by 1 limit 1";
        List<String> values = new ArrayList<>();
        String value = sql.first(query.formatted(">="), row -> row.getString(1), prefix);
        while (value != null && value.startsWith(prefix) && values.size() < MOST_OF_A_KIND) {
            values.add(value);
            value = sql.first(query.formatted(">"), row -> row.getString(1), value);
        }
        return values;
    }
}
