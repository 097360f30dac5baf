package io.gpuplace.check.pairs;

import io.gpuplace.api.internal.fabric.FabricTree;
import io.gpuplace.api.internal.fabric.NodeOrder;
import io.gpuplace.base.Line;
import io.gpuplace.base.Refusal;
import io.gpuplace.check.RankGpu;
import io.gpuplace.check.RankGroup;
import io.gpuplace.check.ResultBuilder;
import io.gpuplace.check.Workload;
import io.gpuplace.check.WorkloadResult;
import io.gpuplace.check.pairs.PairEvidence.Trial;
import io.gpuplace.check.pairs.Part.Host;
import io.gpuplace.check.pairs.Part.Uplink;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Tests all nodes in pairs, side by side, for up to three rounds. Every rank has every reading, and so comes to the same
 * pairs and the same verdict.
 *
 * @param fabric is asked on rank 0 alone
 */
public record PairsCheck(PairProbe probe, Supplier<FabricTree> fabric) implements Workload {
    @Override
    public WorkloadResult run(RankGroup group) {
        Map<String, List<RankGpu>> ranks = ranksThatTakePart(group);
        List<Host> nodes = hosts(group, ranks);
        ResultBuilder results = new ResultBuilder(probe.name(), group);
        return group.onDevice(device -> {
            PairProbe.Session session = group.failTogether(() -> probe.open(group, device));
            List<Trial> trials = new ArrayList<>();
            for (int round = 1; ; round++) {
                PairEvidence evidence = new PairEvidence(trials, results.slowBelow());
                List<Pair> pairs = PairSchedule.of(round, nodes, evidence);
                if (pairs.isEmpty()) {
                    return new PairVerdicts(results, evidence, ranks).outcome(nodes);
                }
                trials.addAll(runRound(group, session, round, pairs, ranks));
            }
        });
    }

    /** Equally many of each node, so that the pairs' rates compare. */
    private static Map<String, List<RankGpu>> ranksThatTakePart(RankGroup group) {
        int fewest = group.nodes().stream().mapToInt(List::size).min().orElseThrow();
        Map<String, List<RankGpu>> ranks = new LinkedHashMap<>();
        for (List<Integer> node : group.nodes()) {
            ranks.put(
                    group.rankGpu(node.getFirst()).node(),
                    node.stream().limit(fewest).map(group::rankGpu).toList());
        }
        return ranks;
    }

    /** Collective. In the fabric's order. */
    private List<Host> hosts(RankGroup group, Map<String, List<RankGpu>> ranks) {
        List<Line> described = group.failTogether(() -> {
            if (ranks.size() < 2) {
                throw Refusal.badInput("--pairs needs ranks on two nodes or more, and all are on one.");
            }
            return group.rank() == 0 ? describe(List.copyOf(ranks.keySet())) : List.of();
        });
        List<Host> hosts = new ArrayList<>();
        List<Uplink> uplinks = new ArrayList<>();
        for (Line line : group.allgather(described)) {
            String name = line.text("name");
            if (line.kind().equals("uplink")) {
                uplinks.add(new Uplink(line.integer("id"), name));
            } else {
                String kind = Objects.requireNonNull(ranks.get(name)).getFirst().kind();
                hosts.add(new Host(name, kind, line.find("domain").orElse(null), List.copyOf(uplinks)));
                uplinks.clear();
            }
        }
        return hosts;
    }

    /** Each node comes after its uplinks. */
    private List<Line> describe(List<String> nodes) {
        FabricTree tree = fabric.get();
        List<Line> lines = new ArrayList<>();
        for (String node : NodeOrder.of(tree, nodes, 1)) {
            FabricTree.Place place = tree.place(node);
            if (place != null) {
                place.leaf()
                        .path()
                        .forEach(above -> lines.add(
                                new Line("uplink").with("id", above.position()).with("name", above.name())));
            }
            lines.add(new Line("node").with("name", node).with("domain", place == null ? null : place.domain()));
        }
        return lines;
    }

    private List<Trial> runRound(
            RankGroup group, PairProbe.Session session, int round, List<Pair> pairs, Map<String, List<RankGpu>> ranks) {
        List<Integer> own = List.of();
        String doing = "sitting out";
        for (Pair pair : pairs) {
            if (ranksOf(pair, ranks).contains(group.rank())) {
                own = ranksOf(pair, ranks);
                doing = pair.label();
            }
        }
        group.step(probe.name() + ": round " + round + ", " + doing);
        PairProbe.Reading reading = session.run(own);
        List<Line> lines =
                group.allgather(new Line("pair").with("rate", reading.rate()).with("fault", reading.fault()));
        List<Trial> trials = new ArrayList<>();
        for (Pair pair : pairs) {
            List<Integer> members = ranksOf(pair, ranks);
            double rate = members.stream()
                    .mapToDouble(rank -> lines.get(rank).decimal("rate"))
                    .min()
                    .orElseThrow();
            String fault = members.stream()
                    .flatMap(rank -> lines.get(rank).find("fault").stream()
                            .map(text -> group.rankGpu(rank).label() + ": " + text))
                    .findFirst()
                    .orElse(null);
            trials.add(new Trial(round, pair, rate, fault));
        }
        return trials;
    }

    private static List<Integer> ranksOf(Pair pair, Map<String, List<RankGpu>> ranks) {
        return Stream.of(pair.one(), pair.other())
                .flatMap(node -> ranks.getOrDefault(node.name(), List.of()).stream())
                .map(RankGpu::rank)
                .toList();
    }

    /** Ranks compare this. */
    @Override
    public String toString() {
        return probe.toString();
    }
}
