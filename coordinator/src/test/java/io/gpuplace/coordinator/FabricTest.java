package io.gpuplace.coordinator;

import static io.gpuplace.coordinator.Samples.job;
import static io.gpuplace.coordinator.Samples.rank;
import static io.gpuplace.coordinator.Samples.report;
import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.api.Fabric;
import io.gpuplace.api.FabricAudit;
import io.gpuplace.api.Finding;
import io.gpuplace.api.NodeTopology;
import io.gpuplace.api.Placement;
import io.gpuplace.api.Rank;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class FabricTest extends ServiceTest {
    static final Fabric TWO_LEAVES = new Fabric(
            List.of(
                    new Fabric.Switch(
                            "odd", 0, List.of("n1", "n3"), List.of(new Fabric.Adapter("05", null)), List.of()),
                    new Fabric.Switch("even", 0, List.of("n2", "n4"), List.of(), List.of()),
                    new Fabric.Switch("spine", 1, List.of(), List.of(), List.of("odd", "even"))),
            List.of(),
            List.of());

    /** One name for each rank. */
    static Placement.Builder jobOn(String id, String nodes) {
        String[] names = nodes.split(" ", -1);
        return job(
                id,
                names.length,
                Placement.FINISHED,
                IntStream.range(0, names.length)
                        .mapToObj(rank -> rank(rank, names[rank], rank))
                        .toArray(Rank.Builder[]::new));
    }

    private FabricAudit audit(String id) {
        return http.get("/api/v1/jobs/" + id + "/fabric").as(FabricAudit.class);
    }

    private void reportMembership(String node, long sequence, String domain, String... adapters) {
        send(
                node,
                report(node, sequence)
                        .topology(new NodeTopology(
                                List.of(),
                                List.of(),
                                List.of(),
                                List.of(),
                                new NodeTopology.Membership(domain, List.of(adapters)))));
    }

    @Test
    void auditsJobsAgainstTheFabricFromWhenItIsGivenUntilItIsRemoved() throws Exception {
        put(jobOn("scattered", "n1 n1 n2 n2 n3 n3 x x n4 n4").launcher("slurm"));
        put(jobOn("tidy", "n4 n1 n3 n2 n4 n1 n3 n2"));
        put(job("partial", 3, Placement.RUNNING, rank(0, "n1", 0), rank(1, "n2", 0)));
        put(jobOn("mpi", "n1 n2 n3 n4").launcher("openmpi"));
        put(jobOn("quoted", "n1 n2 n3 n4 ';id;'").launcher("openmpi"));
        assertThat(audit("scattered")).isEqualTo(FabricAudit.NONE);

        client.putFabric(TWO_LEAVES);
        stop();
        resume();

        FabricAudit audit = audit("scattered");
        assertThat(audit.crossings()).isEqualTo(new FabricAudit.Crossings(4, 2));
        assertThat(audit.unknown()).containsExactly("x");
        assertThat(audit.leaves().getLast())
                .isEqualTo(new FabricAudit.Leaf(
                        "even",
                        "spine",
                        List.of(new FabricAudit.Member("n2", 1, 2, null), new FabricAudit.Member("n4", 3, 8, null))));
        assertThat(audit.findings()).extracting(Finding::code).containsExactly("ranks-scattered");
        assertThat(audit.findings().getFirst().message())
                .contains("4 times, where 2 would do", "order --ranks-per-node 2 >hosts && SLURM_HOSTFILE=hosts srun");
        assertThat(audit("tidy").crossings()).isEqualTo(new FabricAudit.Crossings(2, 2));
        assertThat(audit("tidy").findings()).isEmpty();
        assertThat(audit("partial").crossings()).isNull();
        assertThat(audit("partial").leaves()).hasSize(2);
        assertThat(audit("mpi").command())
                .startsWith("gpuplace order --nodes 'n[1-4]' --ranks-per-node 1 >hosts && mpirun");
        assertThat(audit("quoted").command()).contains("--nodes HOSTLIST");

        client.putFabric(Fabric.NONE);
        assertThat(audit("scattered")).isEqualTo(FabricAudit.NONE);
    }

    @Test
    void agentsAddTheirDomainsAndClaimAdaptersThatHaveNoName() throws Exception {
        put(jobOn("j", "n1 n2 n5 n4"));
        reportMembership("n1", 1, "c.1");
        reportMembership("n2", 1, "c.2");
        reportMembership("n4", 1, "c.2");
        reportMembership("n5", 1, "c.1", "05");
        assertThat(audit("j").domainCrossings()).isEqualTo(new FabricAudit.Crossings(4, 2));
        assertThat(audit("j").findings().getFirst().message()).contains("between NVLink domains 4 times");

        client.putFabric(TWO_LEAVES);
        reportMembership("n1", 2, null);
        reportMembership("n5", 2, null, "05");

        assertThat(audit("j").leaves().getFirst().nodes())
                .containsExactly(new FabricAudit.Member("n1", 0, 0, null), new FabricAudit.Member("n5", 2, 2, null));
        assertThat(http.get("/api/v1/fabric").as(Fabric.class).reported())
                .contains(new Fabric.Attachment("n5", null, List.of("05")));
    }

    @Test
    void refusesAFabricThatIsUnsoundAndKeepsTheOldOne() throws Exception {
        client.putFabric(TWO_LEAVES);

        Map.of(
                        "{'switches':[{'name':'a','level':0},{'name':'a','level':0}]}", "switches[1].name",
                        "{'switches':[{'name':'a','level':16}]}", "switches[0].level",
                        "{'switches':[{'level':0}]}", "switches[0].name",
                        "{'switches':[{'name':'a','level':1,'switches':['b']}]}", "switches[0].switches",
                        "{'switches':[{'name':'a','level':0,'adapters':[{}]}]}", "switches[0].adapters[0].guid",
                        "{'domains':[{'name':'d','nodes':['n 1']}]}", "domains[0].nodes")
                .forEach((json, field) -> {
                    Http.Answer answer = http.put("/api/v1/fabric", json.replace('\'', '"'));
                    assertThat(answer.status()).as(json).isEqualTo(400);
                    assertThat(answer.text()).contains(field);
                });
        assertThat(client.fabric()).isEqualTo(TWO_LEAVES);
    }
}
