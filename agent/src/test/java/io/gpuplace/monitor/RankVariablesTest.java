package io.gpuplace.monitor;

import static io.gpuplace.monitor.FixtureNode.GIB;
import static io.gpuplace.monitor.FixtureNode.LAUNCHER;
import static io.gpuplace.monitor.FixtureNode.NOT_ARRIVED;
import static io.gpuplace.monitor.FixtureNode.openMpi;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.gpuplace.api.Placement;
import io.gpuplace.api.Rank;
import io.gpuplace.placement.claim.Claim;
import io.gpuplace.placement.claim.StoredClaim;
import io.gpuplace.system.linux.WaitStatus;
import java.io.IOException;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Processes that only their variables link to a claim. */
class RankVariablesTest extends OnFixtureNode {
    private static Map<String, String> variablesOf(StoredClaim claim, int rank, int size) {
        Map<String, String> variables = new HashMap<>(openMpi(rank, size));
        variables.putAll(Map.of(StoredClaim.VARIABLE, claim.name(), "GPUPLACE_LOCAL_RANK", "" + rank));
        return variables;
    }

    @Test
    void aRankThatCouldNotNoteItsArrivalIsKnownByItsVariablesOnceItUsesAGpu() throws IOException {
        node.start(200, LAUNCHER, Map.of());
        StoredClaim claim = node.claim("job", "openmpi", true, 200, NOT_ARRIVED);
        node.start(201, LAUNCHER, variablesOf(claim, 1, 2));
        node.hold(1, 201, GIB);

        assertThat(node.onlyJob().ranks().getLast())
                .extracting(
                        Rank::rank,
                        Rank::state,
                        Rank::planned,
                        rank -> rank.memory().usedBytes())
                .containsExactly(1, Rank.RUNNING, true, GIB);

        node.exit(200, new WaitStatus(0));
        Instant end = node.exit(201, new WaitStatus(0));
        node.end(LAUNCHER);
        assertThat(node.onlyJob())
                .extracting(Placement::id, Placement::endedAt, Placement::endEstimated, Placement::outcome)
                .containsExactly("job", end, false, "completed");
    }

    @ParameterizedTest
    @CsvSource({"openmpi, false", "slurm, true"})
    void noProcessBecomesARankByNamingAHooksRecordOrTheSlotOfAnOuterLauncher(String launcher, boolean planned)
            throws IOException {
        StoredClaim claim = node.claim("job", launcher, planned, NOT_ARRIVED);
        node.start(201, LAUNCHER, variablesOf(claim, 0, 1));
        node.hold(0, 201, GIB);

        assertThat(node.sample().jobs())
                .filteredOn(job -> job.ranks().getFirst().memory() != null)
                .extracting(Placement::id)
                .containsExactly("77");
    }

    @Test
    void aRankWhoseNumberThePlannerNeverLearnedKeepsItsPlan() throws IOException {
        Claim numbered = node.draft("job", "openmpi", true, NOT_ARRIVED);
        Claim.RankSlot slot =
                new Claim.RankSlot(0, null, numbered.slots().getFirst().slot(), null, false);
        StoredClaim claim = node.claims.write(new Claim(numbered.header(), List.of(slot), List.of()));
        node.start(201, LAUNCHER, variablesOf(claim, 0, 1));
        node.hold(0, 201, GIB);

        assertThat(node.onlyJob().ranks().getFirst())
                .extracting(Rank::planned, Rank::cpus)
                .containsExactly(true, slot.slot().cpus().toString());
    }

    @Tag("root")
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void variablesLeadToRootsJobOnlyForRootsOwnProcesses(boolean namesTheClaim) throws IOException {
        node.start(200, LAUNCHER, Map.of());
        StoredClaim claim = node.claim("77", "openmpi", true, 200);
        for (int pid : List.of(300, 301)) {
            node.start(pid, 1, namesTheClaim ? variablesOf(claim, 0, 1) : openMpi(0, 1));
            node.hold(0, pid, GIB);
        }
        node.giveToNobody(301);

        assertThat(node.sample().jobs())
                .extracting(
                        Placement::user, job -> job.ranks().getFirst().memory().usedBytes())
                .containsExactlyInAnyOrder(tuple("root", GIB), tuple("nobody", GIB));
    }
}
