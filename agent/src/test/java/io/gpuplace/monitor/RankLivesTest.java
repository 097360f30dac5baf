package io.gpuplace.monitor;

import static io.gpuplace.monitor.FixtureNode.GIB;
import static io.gpuplace.monitor.FixtureNode.LAUNCHER;
import static io.gpuplace.monitor.FixtureNode.openMpi;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.gpuplace.api.Placement;
import io.gpuplace.api.Rank;
import io.gpuplace.placement.claim.Arrivals;
import io.gpuplace.placement.claim.StoredClaim;
import io.gpuplace.system.linux.ProcessExit;
import io.gpuplace.system.linux.WaitStatus;
import io.gpuplace.system.state.StateFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** When and how ranks and their jobs end. */
class RankLivesTest extends OnFixtureNode {

    private void startTwoRanks() throws IOException {
        for (int rank = 0; rank < 2; rank++) {
            node.start(200 + rank, LAUNCHER, openMpi(rank, 2));
            node.hold(rank, 200 + rank, 8 * GIB);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aRankThatExitsHasEndedWhileTheOtherGoesOn(boolean planned) throws IOException {
        startTwoRanks();
        if (planned) {
            node.claim("job", "openmpi", true, 200, 201);
        }
        node.sample();
        Instant end = node.exit(201, new WaitStatus(3 << 8));
        node.sample();
        node.crash();

        Placement job = node.onlyJob();

        assertThat(job.state()).isEqualTo(Placement.RUNNING);
        assertThat(job.ranks())
                .extracting(Rank::state, rank -> rank.seen().pid(), Rank::endedAt, Rank::endEstimated, Rank::exitStatus)
                .containsExactly(tuple(Rank.RUNNING, 200L, null, null, null), tuple(Rank.ENDED, 201L, end, false, 3));
        assertThat(StateFiles.namesIn(node.root.resolve("mappings"))).containsExactly("0");
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            0,   0,  completed, 0,
            768, 15, failed,    3,
            11,  15, failed,     , 11
            0,   9,  failed,     , 9
            """)
    void aJobEndsWithItsLastRankAndFailsAsItsFirst(
            int first, int second, String outcome, Integer status, Integer signal) throws IOException {
        startTwoRanks();
        node.sample();
        node.exit(201, new WaitStatus(first));
        Instant end = node.exit(200, new WaitStatus(second));

        assertThat(node.onlyJob())
                .extracting(
                        Placement::endedAt,
                        Placement::endEstimated,
                        Placement::outcome,
                        Placement::exitStatus,
                        Placement::signal)
                .containsExactly(end, false, outcome, status, signal);
    }

    @Test
    void oneEndThatNobodySawMakesTheJobsAnEstimateAndItsOutcomeUnknown() throws IOException {
        startTwoRanks();
        node.sample();
        Instant lastSeen = node.now;
        node.end(200);
        Instant end = node.exit(201, new WaitStatus(0));

        Placement job = node.onlyJob();

        assertThat(job)
                .extracting(Placement::endedAt, Placement::endEstimated, Placement::outcome)
                .containsExactly(end, true, null);
        assertThat(job.ranks())
                .extracting(Rank::endedAt, Rank::endEstimated)
                .containsExactly(tuple(lastSeen, true), tuple(end, false));
    }

    /** It may have run all the same, and have been the last: it can't note its arrival on a full disk. */
    @Test
    void aPlannedRankThatIsNotKnownToHaveStartedMakesTheJobsEndAnEstimate() throws IOException {
        node.start(200, LAUNCHER, Map.of());
        node.claim("job", "openmpi", true, 200, FixtureNode.NOT_ARRIVED);
        node.sample();
        Instant end = node.exit(200, new WaitStatus(0));
        node.end(LAUNCHER);

        assertThat(node.onlyJob())
                .extracting(Placement::endedAt, Placement::endEstimated, Placement::outcome)
                .containsExactly(end, true, null);
    }

    @Test
    void aJobBetweenTwoSamplesHasItsTrueEndOrElseItsStartAsAnEstimate() throws IOException {
        Instant start = node.now;
        node.start(200, LAUNCHER, Map.of());
        node.claim("watched", "none", true, 200);
        node.claim("missed", "none", true, 300);
        Instant end = node.exit(200, new WaitStatus(0));

        assertThat(node.sample().jobs())
                .extracting(Placement::id, Placement::startedAt, Placement::endedAt, Placement::endEstimated)
                .containsExactlyInAnyOrder(tuple("watched", start, end, false), tuple("missed", start, start, true));
    }

    @ParameterizedTest
    @CsvSource({"9, out-of-memory", "35072, out-of-memory", "256, failed", "0, completed"})
    void anOomKillInItsCgroupCountsOnlyForARankThatWasKilled(int status, String outcome) throws IOException {
        node.start(200, LAUNCHER, Map.of());
        node.claim("job", "none", true, 200);
        node.sample();
        node.end(200);
        node.exits.put(FixtureNode.id(200), new ProcessExit(node.now, false, new WaitStatus(status), true));

        assertThat(node.onlyJob().outcome()).isEqualTo(outcome);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aRankThatComesAndGoesWithItsLauncherDuringASampleIsOnRecord(boolean pruned) throws Exception {
        Instant start = node.now;
        StoredClaim claim = node.claim("job", "openmpi", true, 200, FixtureNode.NOT_ARRIVED);
        node.exits.put(FixtureNode.id(200), new ProcessExit(start.plusSeconds(1), false, new WaitStatus(0), false));
        node.exits.put(FixtureNode.id(201), new ProcessExit(start.plusSeconds(2), false, new WaitStatus(9), false));
        // The pipe holds the sample up when it has read the claim, and looks for the launcher.
        Path stat = node.root.resolve("proc/" + LAUNCHER + "/stat");
        node.end(LAUNCHER);
        assertThat(new ProcessBuilder("mkfifo", stat.toString()).start().waitFor())
                .isZero();
        CompletableFuture<Placement> job = CompletableFuture.supplyAsync(node::onlyJob);
        try (var _ = Files.newOutputStream(stat)) {
            Files.delete(stat);
            Files.writeString(Arrivals.fileOf(claim.file(), 1), FixtureNode.id(201) + " 1\n");
            if (pruned) {
                node.claims.pruneOwn(List.of(claim));
            }
        }

        assertThat(job.get().ranks())
                .extracting(Rank::startedAt, Rank::endedAt, Rank::signal)
                .containsExactly(tuple(start, start.plusSeconds(1), null), tuple(start, start.plusSeconds(2), 9));
    }

    private void leaveADaemon(int status) throws IOException {
        node.start(200, LAUNCHER, Map.of());
        StoredClaim claim = node.claim("job", "none", true, 200);
        node.start(201, 1, Map.of(StoredClaim.VARIABLE, claim.name(), "GPUPLACE_LOCAL_RANK", "0"));
        node.hold(0, 201, GIB);
        node.exit(200, new WaitStatus(status));
    }

    @Test
    void aRankThatPutsItselfInTheBackgroundIsOneJobAndEndsWithItsDaemon() throws IOException {
        leaveADaemon(0);
        assertThat(node.onlyJob().ranks())
                .extracting(Rank::state, rank -> rank.memory().usedBytes())
                .containsExactly(tuple(Rank.RUNNING, GIB));

        Instant end = node.exit(201, new WaitStatus(15));

        assertThat(node.onlyJob())
                .extracting(Placement::endedAt, Placement::endEstimated, Placement::outcome)
                .containsExactly(end, false, "completed");
    }

    @Test
    void aRankThatFailedHasEndedWhateverItLeftBehind() throws IOException {
        leaveADaemon(11);
        Instant end = node.now;
        node.sample();

        assertThat(node.onlyJob())
                .extracting(Placement::endedAt, Placement::signal)
                .containsExactly(end, 11);
    }

    @Test
    void aClockThatIsSetBackPutsNoEndBeforeItsStart() throws IOException {
        node.start(200, LAUNCHER, Map.of());
        node.claim("job", "none", true, 200);
        Instant start = node.onlyJob().startedAt();
        node.now = node.now.minusSeconds(3600);
        node.sample();
        node.exit(200, new WaitStatus(0));

        assertThat(node.onlyJob())
                .extracting(Placement::endedAt, Placement::endEstimated)
                .containsExactly(start, true);
    }
}
