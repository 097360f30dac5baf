package io.gpuplace.check.pairs;

import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.check.pairs.PairEvidence.Trial;
import io.gpuplace.check.pairs.Part.Host;
import io.gpuplace.check.pairs.Part.Uplink;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** A node that fails the check is taken out of service, so nothing but its own fault may get it blamed. */
class InnocentNodesTest {
    private static final int NO_LEAF = -1;
    private static final Uplink SPINE = new Uplink(1000, "spine");

    private interface Network {
        double rate(int round, int one, int other);
    }

    /** Named by their numbers. */
    private static List<Host> nodes(int count, IntUnaryOperator leafOf) {
        return IntStream.range(0, count)
                .mapToObj(node -> {
                    int leaf = leafOf.applyAsInt(node);
                    return new Host(
                            Integer.toString(node),
                            "H100",
                            null,
                            leaf == NO_LEAF ? List.of() : List.of(new Uplink(leaf, "leaf" + leaf), SPINE));
                })
                .toList();
    }

    private static PairEvidence run(List<Host> nodes, Network network) {
        List<Trial> trials = new ArrayList<>();
        for (int round = 1; ; round++) {
            PairEvidence evidence = new PairEvidence(trials, 0.7);
            List<Pair> pairs = PairSchedule.of(round, nodes, evidence);
            if (pairs.isEmpty()) {
                return evidence;
            }
            for (Pair pair : pairs) {
                double rate = network.rate(round, nodes.indexOf(pair.one()), nodes.indexOf(pair.other()));
                trials.add(new Trial(round, pair, rate, null));
            }
        }
    }

    private static List<Integer> blamed(List<Host> nodes, Network network) {
        PairEvidence evidence = run(nodes, network);
        return evidence.suspicions().stream()
                .map(evidence::blamedNode)
                .filter(Objects::nonNull)
                .map(nodes::indexOf)
                .toList();
    }

    @Test
    void anyOneOrTwoSlowNodesAreStillFoundWhateverTheLeaves() {
        for (int count : List.of(8, 11, 16)) {
            for (int perLeaf : List.of(0, 3, 4, 8)) {
                List<Host> nodes = nodes(count, node -> perLeaf == 0 ? NO_LEAF : Math.min(node, count - 3) / perLeaf);
                for (int planted = 0; planted < count * count; planted++) {
                    Set<Integer> slow = Set.copyOf(List.of(planted / count, planted % count));

                    assertThat(blamed(nodes, (_, one, other) -> slow.contains(one) || slow.contains(other) ? 20 : 40))
                            .as("%d nodes, %d to a leaf", count, perLeaf)
                            .containsExactlyInAnyOrderElementsOf(slow);
                }
            }
        }
    }

    @Test
    void aSlowNodesPartnerMayMeetOtherTrafficInTheNextRound() {
        for (int planted = 0; planted < 16; planted++) {
            int slow = planted;
            int partner = slow ^ 1;
            Network network = (round, one, other) ->
                    one == slow || other == slow || (round == 2 && (one == partner || other == partner)) ? 20 : 40;

            assertThat(blamed(nodes(16, _ -> NO_LEAF), network)).containsExactly(slow);
        }
    }

    @Test
    void aNodeThatTheFabricLacksMayMeetNodesBehindASlowUplink() {
        for (int count = 10; count <= 16; count++) {
            int last = count - 1;
            for (int planted = 0; planted <= (last - 1) / 3; planted++) {
                int slow = planted;
                IntUnaryOperator leafOf = node -> node == last ? NO_LEAF : node / 3;
                Network network = (_, one, other) ->
                        (leafOf.applyAsInt(one) == slow) != (leafOf.applyAsInt(other) == slow) ? 20 : 40;

                assertThat(blamed(nodes(count, leafOf), network))
                        .as("%d nodes, leaf %d", count, slow)
                        .isEmpty();
            }
        }
    }

    @Test
    void aSlowNodeThatTheFabricLacksIsStillFound() {
        assertThat(blamed(
                        nodes(17, node -> node == 16 ? NO_LEAF : node / 4),
                        (_, one, other) -> one == 16 || other == 16 ? 20 : 40))
                .containsExactly(16);
    }

    @Test
    void withoutAFabricNodesWhoseNamesFollowTheCablingMayBeBehindASlowUplink() {
        for (int planted = 0; planted < 4; planted++) {
            int slow = planted;

            assertThat(blamed(
                            nodes(20, _ -> NO_LEAF),
                            (_, one, other) -> (one / 5 == slow) != (other / 5 == slow) ? 20 : 40))
                    .isEmpty();
        }
    }

    @Test
    void aFewNodesMayHaveFasterAdaptersThanTheRest() {
        for (int count = 5; count <= 24; count++) {
            for (int fast = 2; 2 * fast < count; fast++) {
                int few = fast;

                assertThat(blamed(nodes(count, _ -> NO_LEAF), (_, one, other) -> one < few && other < few ? 40 : 20))
                        .as("%d of %d", fast, count)
                        .isEmpty();
            }
        }
    }

    @Test
    void aPairThatHasTheNetworkToItselfSetsNoStandardForTheOthers() {
        Network network = (round, one, other) -> round == 3 ? 80 : round == 1 && one == 0 ? 20 : 40;

        PairEvidence evidence = run(nodes(16, _ -> NO_LEAF), network);

        assertThat(evidence.trials()).filteredOn(trial -> trial.round() == 3).hasSize(1);
        assertThat(evidence.suspicions()).isEmpty();
    }
}
