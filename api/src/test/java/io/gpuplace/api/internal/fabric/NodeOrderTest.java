package io.gpuplace.api.internal.fabric;

import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.api.Fabric;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class NodeOrderTest {
    /** What the test itself knows of a node, so that its counts don't depend on the code under test. */
    private record Spot(String name, int spine, int leaf, int domain) {}

    private enum Domains {
        NONE,
        INSIDE_LEAVES,
        OVER_LEAVES
    }

    private static FabricTree tree(List<Spot> spots) {
        Map<String, List<String>> leaves = new TreeMap<>();
        Map<String, List<String>> spines = new TreeMap<>();
        Map<String, List<String>> domains = new TreeMap<>();
        for (Spot spot : spots) {
            leaves.computeIfAbsent("leaf" + spot.leaf(), _ -> new ArrayList<>()).add(spot.name());
            spines.computeIfAbsent("spine" + spot.spine(), _ -> new ArrayList<>())
                    .add("leaf" + spot.leaf());
            if (spot.domain() >= 0) {
                domains.computeIfAbsent("d" + spot.domain(), _ -> new ArrayList<>())
                        .add(spot.name());
            }
        }
        List<Fabric.Switch> switches = new ArrayList<>();
        leaves.forEach((name, nodes) -> switches.add(new Fabric.Switch(name, 0, nodes, List.of(), List.of())));
        spines.forEach((name, below) -> switches.add(new Fabric.Switch(name, 1, List.of(), List.of(), below)));
        switches.add(new Fabric.Switch("core", 2, List.of(), List.of(), List.copyOf(spines.keySet())));
        List<Fabric.Domain> named = new ArrayList<>();
        domains.forEach((name, nodes) -> named.add(new Fabric.Domain(name, nodes)));
        return new FabricTree(new Fabric(switches, named, List.of()));
    }

    private static List<Spot> random(Random random, int nodes, int leaves, Domains domains) {
        return IntStream.range(0, nodes)
                .mapToObj(node -> {
                    int leaf = random.nextInt(leaves);
                    int domain = switch (domains) {
                        case NONE -> -1;
                        case INSIDE_LEAVES -> 2 * leaf + random.nextInt(2);
                        case OVER_LEAVES -> leaf / 2;
                    };
                    return new Spot("n" + node, leaf / 2 % 3, leaf, domain);
                })
                .toList();
    }

    /** One letter for each node's leaf, and one for its domain. */
    private static List<Spot> spots(String leaves, String domains) {
        return IntStream.range(0, leaves.length())
                .mapToObj(i -> new Spot("n" + i, 0, leaves.charAt(i), domains.isEmpty() ? -1 : domains.charAt(i)))
                .toList();
    }

    private static List<String> names(List<Spot> spots) {
        return spots.stream().map(Spot::name).toList();
    }

    private static List<Spot> named(List<Spot> spots, List<String> names) {
        return names.stream()
                .map(name -> spots.get(Integer.parseInt(name.substring(1))))
                .toList();
    }

    private static List<Spot> order(List<Spot> spots, int group) {
        List<Spot> order = named(spots, NodeOrder.of(tree(spots), names(spots), group));
        assertThat(order).containsExactlyInAnyOrderElementsOf(spots);
        return order;
    }

    private static int crossings(List<Spot> ring, Function<Spot, Integer> key) {
        return (int) IntStream.range(0, ring.size())
                .filter(i -> !key.apply(ring.get(i)).equals(key.apply(ring.get((i + 1) % ring.size()))))
                .count();
    }

    private static int distinct(List<Spot> spots, Function<Spot, Integer> key) {
        return new HashSet<>(spots.stream().map(key).toList()).size();
    }

    private static int wholeRuns(List<Spot> order, int length) {
        int whole = 0;
        for (int start = 0; start + length <= order.size(); start += length) {
            Spot first = order.get(start);
            boolean oneLeaf = true;
            boolean oneDomain = first.domain() >= 0;
            for (Spot spot : order.subList(start, start + length)) {
                oneLeaf &= spot.leaf() == first.leaf();
                oneDomain &= spot.domain() == first.domain();
            }
            whole += oneLeaf || oneDomain ? 1 : 0;
        }
        return whole;
    }

    private static void permute(List<Spot> spots, int from, Consumer<List<Spot>> each) {
        if (from == spots.size()) {
            each.accept(spots);
        }
        for (int i = from; i < spots.size(); i++) {
            Collections.swap(spots, from, i);
            permute(spots, from + 1, each);
            Collections.swap(spots, from, i);
        }
    }

    private static List<List<Spot>> subsets(List<Spot> spots, int count) {
        return IntStream.range(0, 1 << spots.size())
                .filter(bits -> Integer.bitCount(bits) == count)
                .mapToObj(bits -> IntStream.range(0, spots.size())
                        .filter(i -> (bits >> i & 1) == 1)
                        .mapToObj(spots::get)
                        .toList())
                .toList();
    }

    @Test
    void entersEveryDomainLeafAndSpineOnce() {
        Random random = new Random(1);
        for (int round = 0; round < 300; round++) {
            List<Spot> spots = random(random, 1 + random.nextInt(80), 12, Domains.values()[round % 3]);

            List<Spot> order = order(spots, 1);

            for (Function<Spot, Integer> level :
                    List.<Function<Spot, Integer>>of(Spot::domain, Spot::leaf, Spot::spine)) {
                int groups = distinct(spots, level);
                assertThat(crossings(order, level)).as("%s", order).isEqualTo(groups == 1 ? 0 : groups);
            }
            assertThat(tree(spots).crossings(names(spots))).isEqualTo(crossings(spots, Spot::leaf));
        }
    }

    @Test
    void doesNotDependOnTheOrderOfTheNodes() {
        Random random = new Random(2);
        for (int round = 0; round < 60; round++) {
            List<Spot> spots = random(random, 40, 8, Domains.values()[round % 3]);
            List<String> shuffled = new ArrayList<>(names(spots));
            Collections.shuffle(shuffled, random);
            int group = 1 + round % 4;

            assertThat(NodeOrder.of(tree(spots), shuffled, group)).isEqualTo(names(order(spots, group)));
            assertThat(ClosestNodes.of(tree(spots), shuffled, 13, group))
                    .isEqualTo(ClosestNodes.of(tree(spots), names(spots), 13, group));
        }
    }

    @Test
    void keepsAsManyRunsWholeAsAnyOrderDoes() {
        Random random = new Random(3);
        for (int round = 0; round < 150; round++) {
            List<Spot> spots = random(random, 4 + random.nextInt(5), 4, Domains.values()[round % 3]);
            int group = 2 + random.nextInt(3);
            int[] most = {0};
            permute(new ArrayList<>(spots), 0, any -> most[0] = Math.max(most[0], wholeRuns(any, group)));

            List<Spot> order = order(spots, group);

            assertThat(wholeRuns(order, group)).as("%s by %d", order, group).isEqualTo(most[0]);
            assertThat(tree(spots).wholeRuns(names(order), group)).isEqualTo(most[0]);
        }
    }

    @Test
    void putsWhatIsLeftOverBetweenTheLeavesThatItComesFrom() {
        List<Spot> order = order(spots("aaaaaabbbbbcccccccdddddd", ""), 4);

        assertThat(wholeRuns(order, 4)).isEqualTo(4);
        assertThat(crossings(order, Spot::leaf)).isEqualTo(4);
    }

    @Test
    void walksDomainsThatStraddleLeavesFromOneEndOfTheRowToTheOther() {
        for (List<Spot> spots : List.of(
                spots("aaaabbbbccccdddd", "pppqqqrrrssstttt"),
                spots("bbbbaaaaddddcccc", "qqrrpppqttttrsss"),
                spots("ccbbaadd", "rqqppssr"))) {
            List<Spot> order = order(spots, 1);

            assertThat(crossings(order, Spot::domain)).isEqualTo(distinct(spots, Spot::domain));
            assertThat(crossings(order, Spot::leaf)).as("%s", order).isEqualTo(4);
        }
    }

    @Test
    void keepsDomainsTogetherHoweverTheyLieOverTheLeaves() {
        Random random = new Random(4);
        for (int round = 0; round < 200; round++) {
            List<Spot> spots = IntStream.range(0, 30)
                    .mapToObj(i -> new Spot("n" + i, 0, random.nextInt(9), random.nextInt(9)))
                    .toList();

            assertThat(crossings(order(spots, 1), Spot::domain)).isEqualTo(distinct(spots, Spot::domain));
        }
    }

    @Test
    void picksNodesUnderTheLowestSwitchThatHasEnoughAndThereFromTheFewestLeaves() {
        Random random = new Random(5);
        Function<List<Spot>, Integer> cost =
                some -> 100 * Math.min(2, distinct(some, Spot::spine)) + distinct(some, Spot::leaf);
        for (int round = 0; round < 150; round++) {
            List<Spot> spots = random(random, 11, 8, Domains.NONE);
            int count = 1 + random.nextInt(11);

            List<Spot> picked = named(spots, ClosestNodes.of(tree(spots), names(spots), count, 1));

            assertThat(picked).hasSize(count).doesNotHaveDuplicates();
            assertThat(cost.apply(picked))
                    .as("%s of %s", picked, spots)
                    .isEqualTo(Collections.min(
                            subsets(spots, count).stream().map(cost).toList()));
        }
    }

    @Test
    void picksWholeRunsBeforeFewLeaves() {
        List<Spot> spots = spots("aaaaaabbbbbbcccccc", "");

        assertThat(wholeRuns(named(spots, ClosestNodes.of(tree(spots), names(spots), 12, 4)), 4))
                .isEqualTo(3);
        assertThat(distinct(named(spots, ClosestNodes.of(tree(spots), names(spots), 12, 1)), Spot::leaf))
                .isEqualTo(2);
    }

    @Test
    void putsNodesThatTheFabricLacksLastAndCountsNoCrossingForThem() {
        FabricTree tree = tree(spots("abab", ""));
        List<String> given = List.of("x10", "n0", "n1", "x9", "n2", "n3");

        assertThat(NodeOrder.of(tree, given, 1)).containsExactly("n0", "n2", "n1", "n3", "x9", "x10");
        assertThat(ClosestNodes.of(tree, given, 5, 1)).containsExactly("n0", "n2", "n1", "n3", "x9");
        assertThat(tree.crossings(given)).isEqualTo(4);
    }

    @Test
    void matchesNamesWithAndWithoutTheirDomainButNeverGuesses() {
        FabricTree tree = new FabricTree(new Fabric(
                List.of(new Fabric.Switch(
                        "s",
                        0,
                        List.of("GPU1", "gpu2.a.org", "gpu3.a.org", "gpu3.b.org", "10.0.0.1"),
                        List.of(),
                        List.of())),
                List.of(),
                List.of()));

        assertThat(List.of("gpu1", "gpu1.a.org", "gpu2", "gpu3.b.org")).allMatch(node -> tree.place(node) != null);
        assertThat(List.of("gpu2.b.org", "gpu3", "10.0.0.2", "10")).allMatch(node -> tree.place(node) == null);
    }

    @Test
    void anAgentsWordOnItsAdaptersAndItsDomainCountsBeforeTheFiles() {
        Fabric file = new Fabric(
                List.of(
                        new Fabric.Switch(
                                "a",
                                0,
                                List.of(),
                                List.of(new Fabric.Adapter("01", null), new Fabric.Adapter("02", "n2")),
                                List.of()),
                        new Fabric.Switch("b", 0, List.of(), List.of(new Fabric.Adapter("03", "ubuntu")), List.of())),
                List.of(new Fabric.Domain("old", List.of("n2"))),
                List.of());

        FabricTree tree = new FabricTree(file.withReported(List.of(
                new Fabric.Attachment("n0", null, List.of("03")),
                new Fabric.Attachment("n1", null, List.of("01")),
                new Fabric.Attachment("n2.a.org", "new", List.of()),
                new Fabric.Attachment("n3", null, List.of("03")),
                new Fabric.Attachment("n4", "far", List.of("99")),
                new Fabric.Attachment("n5", null, List.of("98")))));

        assertThat(tree.nodes())
                .map(node -> node + " " + tree.place(node).leaf().name() + " "
                        + tree.place(node).domain())
                .containsExactly("n0 b null", "n1 a null", "n2 a new", "n3 b null", "n4 NVLink far far");
    }
}
