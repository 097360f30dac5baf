package io.gpuplace.check;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.gpuplace.api.CheckResult;
import io.gpuplace.api.Finding;
import io.gpuplace.api.internal.fabric.FabricTree;
import io.gpuplace.check.pairs.ExchangeProbe;
import io.gpuplace.check.pairs.PairProbe;
import io.gpuplace.check.pairs.PairsCheck;
import io.gpuplace.fabric.FabricFile;
import io.gpuplace.system.gpu.GpuContext;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiPredicate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What is planted among 16 nodes is blamed, and nothing else. */
class PairsTest {
    private static final String NODES = "abcdefghijklmnop";

    /** The leaves don't follow the names. */
    private static final FabricTree FABRIC = new FabricTree(FabricFile.parse("""
            SwitchName=leaf0 Nodes=a,e,i,m
            SwitchName=leaf1 Nodes=b,f,j,n
            SwitchName=leaf2 Nodes=c,g,k,o
            SwitchName=leaf3 Nodes=d,h,l,p
            SwitchName=spine Switches=leaf[0-3]
            """));

    /** Gives half the rate, and a little noise, to the pairs of ranks that are planted. It takes no time. */
    private record Planted(BiPredicate<Integer, Integer> slow, int corrupting) implements PairProbe {
        @Override
        public String name() {
            return "pairs";
        }

        @Override
        public Session open(RankGroup group, GpuContext device) {
            Random noise = new Random(group.rank());
            return ranks -> new Reading(
                    ranks.isEmpty()
                            ? 0
                            : (isSlow(ranks.getFirst(), ranks.getLast()) ? 20 : 40) + 3 * noise.nextDouble(),
                    ranks.contains(corrupting) ? "a wrong byte" : null);
        }

        private boolean isSlow(int one, int other) {
            return slow.test(one, other) || slow.test(other, one);
        }
    }

    private static WorkloadResult run(String nodes, FabricTree fabric, BiPredicate<Integer, Integer> slow) {
        return new Cluster(nodes).readDouble().run(new PairsCheck(new Planted(slow, -1), () -> fabric));
    }

    private static WorkloadResult exchange(String nodes, Faults faults) {
        return new Cluster(nodes).with(faults).run(new PairsCheck(new ExchangeProbe(1001, 2000, 1, 1), () -> FABRIC));
    }

    private static List<String> nodesThat(boolean passed, WorkloadResult outcome) {
        return outcome.result().gpus().stream()
                .filter(verdict -> verdict.passed() == passed)
                .map(CheckResult.Verdict::node)
                .distinct()
                .toList();
    }

    private static List<String> findings(WorkloadResult outcome) {
        return outcome.findings().stream()
                .map(finding -> finding.code() + (finding.node() == null ? "" : " " + finding.node()))
                .toList();
    }

    private static void assertBlamesJust(WorkloadResult outcome, String code, int nodes, int... planted) {
        List<String> names = Arrays.stream(planted)
                .distinct()
                .mapToObj(node -> NODES.substring(node, node + 1))
                .toList();
        assertThat(nodesThat(false, outcome)).containsExactlyInAnyOrderElementsOf(names);
        assertThat(nodesThat(true, outcome)).hasSize(nodes - names.size());
        assertThat(findings(outcome))
                .containsExactlyInAnyOrderElementsOf(
                        names.stream().map(name -> code + " " + name).toList());
        assertThat(outcome.result().passed()).isFalse();
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2, 3})
    void blamesTheNodeWithWrongDataThoughTheUplinksAreSlow(int corrupting) {
        var probe = new Planted((one, other) -> one / 2 != other / 2, corrupting);

        WorkloadResult outcome = new Cluster("aebf").readDouble().run(new PairsCheck(probe, () -> FABRIC));

        assertThat(nodesThat(false, outcome)).containsExactly("aebf".substring(corrupting, corrupting + 1));
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3, 5, 15, 16})
    void passesEverySoundNode(int count) {
        for (FabricTree fabric : List.of(FabricTree.EMPTY, FABRIC)) {
            WorkloadResult outcome = run(NODES.substring(0, count), fabric, (_, _) -> false);

            assertThat(outcome.findings()).isEmpty();
            assertThat(nodesThat(true, outcome)).hasSize(count);
            assertThat((int) outcome.result().figures().get("rounds")).isLessThanOrEqualTo(count == 16 ? 2 : 3);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void blamesAnyOneOrTwoSlowNodes(boolean withFabric) {
        for (int first : List.of(0, 5, 15)) {
            for (int second = 0; second < 16; second++) {
                int other = second;

                WorkloadResult outcome =
                        run(NODES, withFabric ? FABRIC : FabricTree.EMPTY, (node, _) -> node == first || node == other);

                assertBlamesJust(outcome, "slow-node", 16, first, second);
                assertThat((int) outcome.result().figures().get("rounds")).isBetween(2, 3);
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {3, 4, 5, 7})
    void findsTheSlowNodeAmongAFewOrAnOddNumber(int count) {
        for (int planted = 0; planted < count; planted++) {
            int slow = planted;

            assertBlamesJust(
                    run(NODES.substring(0, count), FabricTree.EMPTY, (node, _) -> node == slow),
                    "slow-node",
                    count,
                    slow);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2, 3})
    void blamesASlowUplinkAndNoNode(int leaf) {
        WorkloadResult outcome = run(NODES, FABRIC, (one, other) -> one % 4 == leaf && other % 4 != leaf);

        assertThat(nodesThat(true, outcome)).hasSize(16);
        assertThat(findings(outcome)).containsExactly("slow-uplink");
        assertThat(outcome.findings().getFirst().message()).contains("the uplink of leaf" + leaf + " is slow");
    }

    @Test
    void tellsASlowNodeFromASlowUplinkInOneRun() {
        for (int planted = 0; planted < 16; planted++) {
            int slow = planted;

            WorkloadResult outcome =
                    run(NODES, FABRIC, (one, other) -> one == slow || (one % 4 == 2 && other % 4 != 2));

            assertThat(findings(outcome)).containsExactlyInAnyOrder("slow-node " + NODES.charAt(slow), "slow-uplink");
            assertThat(outcome.findings()).map(Finding::message).anyMatch(text -> text.contains("uplink of leaf2 is"));
        }
    }

    @Test
    void namesBothUplinksWhereThereAreOnlyTwo() {
        WorkloadResult outcome = run("aeimbfjn", FABRIC, (one, other) -> one < 4 && other >= 4);

        assertThat(nodesThat(true, outcome)).hasSize(8);
        assertThat(findings(outcome)).containsExactly("slow-pair");
        assertThat(outcome.findings().getFirst().message()).contains("one of the uplink of leaf0, the uplink of leaf1");
    }

    @Test
    void namesASlowLinkBetweenTwoGoodNodes() {
        WorkloadResult outcome = run(NODES, FabricTree.EMPTY, (one, other) -> one == 6 && other == 7);

        assertThat(nodesThat(true, outcome)).hasSize(16);
        assertThat(findings(outcome)).containsExactly("slow-pair");
        assertThat(outcome.findings().getFirst().message()).contains("g and h reach", "neither is blamed");
    }

    @Test
    void comparesOnlyPairsOfOneModel() {
        WorkloadResult outcome = new Cluster(NODES)
                .readDouble()
                .models(gpu -> gpu < 5 ? "Old" : "New")
                .run(new PairsCheck(new Planted((node, _) -> node < 5, -1), () -> FabricTree.EMPTY));

        assertThat(outcome.findings()).isEmpty();
    }

    @Test
    void timesRealTransfers() {
        WorkloadResult outcome = exchange(NODES, new Faults() {
            @Override
            public void afterReceive(int from, int to, MemorySegment message) {
                // Every transfer takes a while, so that a busy machine's delays don't stand out.
                if (message.byteSize() > 1) {
                    LockSupport.parkNanos((to == 9 ? 600 : 15) * 1_000_000L);
                }
            }
        });

        assertBlamesJust(outcome, "slow-node", 16, 9);
    }

    @Test
    void blamesTheNodeThatSpoilsWhatItSendsAndAllItsGpus() {
        WorkloadResult outcome = exchange("aaeeiimmm", new Faults() {
            @Override
            public void afterReceive(int from, int to, MemorySegment message) {
                if (from == 1 && message.byteSize() > 1) {
                    Faults.flip(message, 1000, 3);
                }
            }
        });

        assertThat(outcome.result().gpus())
                .filteredOn(verdict -> !verdict.passed())
                .extracting(CheckResult.Verdict::rank)
                .containsExactly(0, 1);
        assertThat(outcome.result().gpus())
                .as("the rank without an opposite has no verdict")
                .hasSize(8);
        assertThat(outcome.result().message())
                .contains("a fails", "1 wrong byte from rank 1, the first at offset 1000");
    }

    @Test
    void failsWithoutBlameIfOnlyOnePairWasWrong() {
        WorkloadResult outcome = exchange("aeim", new Faults() {
            @Override
            public void afterReceive(int from, int to, MemorySegment message) {
                if (from == 0 && to == 1 && message.byteSize() > 1) {
                    Faults.flip(message, 0, 0);
                }
            }
        });

        assertThat(outcome.result().passed()).isFalse();
        assertThat(nodesThat(false, outcome)).isEmpty();
        assertThat(nodesThat(true, outcome)).containsExactly("i", "m");
    }

    @Test
    void needsTwoNodes() {
        assertThatThrownBy(() -> exchange("aa", Faults.NONE)).hasMessageContaining("needs ranks on two nodes or more");
    }
}
