package io.gpuplace.diagnose.ras;

import io.gpuplace.api.internal.Mappers;
import io.gpuplace.api.internal.evidence.NcclCounts.Communicator;
import io.gpuplace.base.Refusal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;

/** One answer to STATUS. Nothing of its text is kept but numbers and names of a known form. */
public record RasAnswer(String version, List<Communicator> communicators, boolean hasMissingRanks) {
    private static final List<String> COLLECTIVES =
            List.of("AllReduce", "AllGather", "ReduceScatter", "Broadcast", "Reduce");
    private static final Pattern VERSION = Pattern.compile("[0-9][\\w.+-]{0,30}");
    /** NCCL 2.28 leaves out the comma after a missing rank's device. */
    private static final Pattern NO_COMMA = Pattern.compile("(\"nvml_dev\": -?\\d{1,10})(?=\n {0,20}\")");
    /** ncclInProgress, which is a state and not an error. */
    private static final int IN_PROGRESS = 7;

    private record Peer(String host, long pid) {
        static Peer of(JsonNode member) {
            return new Peer(member.path("host").asString(""), member.path("pid").asLong(-1));
        }
    }

    /**
     * @param size of the job; 0 if that is unknown
     * @param ranksByPid the job's processes on this node
     * @throws Refusal with a clause that says why it can't be used
     */
    public static RasAnswer parse(String text, int size, Map<Integer, Integer> ranksByPid) {
        JsonNode answer;
        try {
            answer = Mappers.JSON.readTree(NO_COMMA.matcher(text).replaceAll("$1,"));
        } catch (JacksonException _) {
            throw Refusal.badInput("its answer is not JSON");
        }
        List<JsonNode> listed = answer.path("communicators").valueStream().toList();
        Map<Peer, Integer> ranks = jobRanks(listed, size, ranksByPid);
        String version = answer.path("nccl_version").asString("");
        return new RasAnswer(
                VERSION.matcher(version).matches() ? version : "of unknown version",
                listed.stream().map(each -> communicator(each, ranks)).toList(),
                listed.stream().anyMatch(each -> !each.path("missing_ranks").isEmpty()));
    }

    /**
     * Each communicator numbers its ranks in its own way. One that has all of the job's, with those of this node under
     * their own numbers, gives the rest. Without one, only this node's are known.
     */
    private static Map<Peer, Integer> jobRanks(List<JsonNode> listed, int size, Map<Integer, Integer> ranksByPid) {
        Map<String, Map<Peer, Integer>> byHost = new TreeMap<>();
        for (JsonNode communicator : listed) {
            for (JsonNode member : members(communicator)) {
                Peer process = Peer.of(member);
                Integer rank = ranksByPid.get((int) process.pid());
                if (rank != null) {
                    byHost.computeIfAbsent(process.host(), _ -> new HashMap<>()).put(process, rank);
                }
            }
        }
        Set<Integer> localRanks = Set.copyOf(ranksByPid.values());
        for (JsonNode communicator : listed) {
            if (communicator.path("size").asInt(-1) == size) {
                Map<Peer, Integer> world = new HashMap<>();
                Set<Integer> matched = new HashSet<>();
                for (JsonNode member : members(communicator)) {
                    int rank = member.path("rank").asInt(-1);
                    Peer process = Peer.of(member);
                    if (rank >= 0 && rank < size && process.pid() > 0) {
                        world.put(process, rank);
                    }
                    if (ranksByPid.getOrDefault((int) process.pid(), -2) == rank) {
                        matched.add(rank);
                    }
                }
                if (matched.equals(localRanks)) {
                    return world;
                }
            }
        }
        // Pids repeat from node to node, so only one host may have all of ours.
        byHost.values().removeIf(found -> !Set.copyOf(found.values()).equals(localRanks));
        if (byHost.size() != 1) {
            throw Refusal.badInput("its answer does not list this job's processes");
        }
        return byHost.values().iterator().next();
    }

    private static List<JsonNode> members(JsonNode communicator) {
        List<JsonNode> members = new ArrayList<>(communicator.path("ranks").values());
        members.addAll(communicator.path("missing_ranks").values());
        return members;
    }

    private static Communicator communicator(JsonNode communicator, Map<Peer, Integer> ranks) {
        Map<Integer, Long> launched = new HashMap<>();
        List<Integer> failed = new ArrayList<>();
        List<Integer> unresponsive = new ArrayList<>();
        List<JsonNode> counts = new ArrayList<>();
        for (JsonNode member : members(communicator)) {
            Integer rank = ranks.get(Peer.of(member));
            JsonNode status = member.path("status");
            if (rank == null) {
                continue;
            }
            if (member.has("collective_counts")) {
                JsonNode own = member.path("collective_counts");
                counts.add(own);
                launched.put(
                        rank,
                        own.valueStream().mapToLong(count -> count.asLong(0)).sum());
            } else if (status.path("unresponsive").asBoolean(false)
                    || status.path("considered_dead").asBoolean(false)) {
                unresponsive.add(rank);
            }
            int error = status.path("async_error").asInt(0);
            if (error != 0 && error != IN_PROGRESS) {
                failed.add(rank);
            }
        }
        return new Communicator(launched, newest(counts), unresponsive, failed);
    }

    private static String newest(List<JsonNode> counts) {
        for (String kind : COLLECTIVES) {
            var range =
                    counts.stream().mapToLong(own -> own.path(kind).asLong(0)).summaryStatistics();
            if (range.getMax() > range.getMin()) {
                return kind + " " + (range.getMin() + 1);
            }
        }
        return "";
    }
}
