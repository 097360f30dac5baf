package io.gpuplace.diagnose.ras;

import io.gpuplace.api.internal.evidence.NcclCounts.Communicator;
import io.gpuplace.base.Refusal;
import io.gpuplace.diagnose.ras.RasListing.Group;
import io.gpuplace.diagnose.ras.RasListing.Member;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** One answer to STATUS. Nothing of its text is kept but numbers and names of a known form. */
public record RasAnswer(String version, List<Communicator> communicators, boolean hasMissingRanks) {
    private static final Pattern VERSION = Pattern.compile("[0-9][\\w.+-]{0,30}");

    private record Peer(String host, long pid) {
        static Peer of(Member member) {
            return new Peer(member.host, member.pid);
        }
    }

    /**
     * @param size of the job; 0 if that is unknown
     * @param ranksByPid the job's processes on this node
     * @throws Refusal with a clause that says why it can't be used
     */
    public static RasAnswer parse(String text, int size, Map<Integer, Integer> ranksByPid) {
        RasListing listing = RasListing.read(text);
        Map<Peer, Integer> ranks = jobRanks(listing.communicators, size, ranksByPid);
        return new RasAnswer(
                VERSION.matcher(listing.version).matches() ? listing.version : "of unknown version",
                listing.communicators.stream()
                        .map(each -> communicator(each, ranks))
                        .toList(),
                listing.hasMissingRanks);
    }

    /**
     * Each communicator numbers its ranks in its own way. One that has all of the job's, with those of this node under
     * their own numbers, gives the rest. Without one, only this node's are known.
     */
    private static Map<Peer, Integer> jobRanks(List<Group> listed, int size, Map<Integer, Integer> ranksByPid) {
        Map<String, Map<Peer, Integer>> byHost = new TreeMap<>();
        for (Group communicator : listed) {
            for (Member member : communicator.members) {
                Peer process = Peer.of(member);
                Integer rank = ranksByPid.get((int) process.pid());
                if (rank != null) {
                    byHost.computeIfAbsent(process.host(), _ -> new HashMap<>()).put(process, rank);
                }
            }
        }
        Set<Integer> localRanks = Set.copyOf(ranksByPid.values());
        for (Group communicator : listed) {
            if (communicator.size == size) {
                Map<Peer, Integer> world = new HashMap<>();
                Set<Integer> matched = new HashSet<>();
                for (Member member : communicator.members) {
                    int rank = (int) member.rank;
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

    private static Communicator communicator(Group communicator, Map<Peer, Integer> ranks) {
        Map<Integer, Long> launched = new HashMap<>();
        List<Integer> failed = new ArrayList<>();
        List<Integer> unresponsive = new ArrayList<>();
        List<Member> counts = new ArrayList<>();
        for (Member member : communicator.members) {
            Integer rank = ranks.get(Peer.of(member));
            if (rank == null) {
                continue;
            }
            if (member.hasCounts) {
                counts.add(member);
                launched.put(rank, member.launched);
            } else if (member.unresponsive) {
                unresponsive.add(rank);
            }
            if (member.failed) {
                failed.add(rank);
            }
        }
        return new Communicator(launched, newest(counts), unresponsive, failed);
    }

    private static String newest(List<Member> counts) {
        for (String kind : RasListing.COLLECTIVES) {
            int index = RasListing.COLLECTIVES.indexOf(kind);
            var range =
                    counts.stream().mapToLong(own -> own.launchedByKind[index]).summaryStatistics();
            if (range.getMax() > range.getMin()) {
                return kind + " " + (range.getMin() + 1);
            }
        }
        return "";
    }
}
