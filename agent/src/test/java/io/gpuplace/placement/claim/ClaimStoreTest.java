package io.gpuplace.placement.claim;

import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.api.AllocationRef;
import io.gpuplace.api.Finding;
import io.gpuplace.machine.CpuSet;
import io.gpuplace.machine.MachineBuilder;
import io.gpuplace.plan.Slot;
import io.gpuplace.system.linux.Proc;
import io.gpuplace.system.linux.ProcessId;
import io.gpuplace.system.linux.WaitStatus;
import io.gpuplace.system.state.StateDirectory;
import io.gpuplace.system.state.StateFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ClaimStoreTest {
    private static final ProcessId LIVE = Proc.LIVE.self();
    /** The same pid, as an earlier process had it. */
    private static final ProcessId DEAD = new ProcessId(LIVE.pid(), LIVE.startTicks() - 1);

    private static final long UID = Proc.LIVE.uid(LIVE.pid()).orElseThrow();

    @TempDir
    Path root;

    private ClaimStore claims;

    @BeforeEach
    void open() {
        claims = new ClaimStore(new StateDirectory(root, UID), new ClaimLiveness(Proc.LIVE, InstantSource.system()));
    }

    private static Claim claim(String boot, String namespace, ProcessId launcher) {
        Slot slot = new Slot(MachineBuilder.flat(2).gpus(), CpuSet.parse("0-3,8"), List.of(0), List.of("mlx5_0"));
        return new Claim(
                new Claim.Header(
                        "a 100% odd=id\n",
                        "key",
                        "openmpi",
                        2,
                        Instant.ofEpochMilli(5),
                        false,
                        true,
                        "nœud",
                        boot,
                        namespace,
                        launcher,
                        "7",
                        null,
                        new AllocationRef("slurm", "7", "5_1", "key", 2, "a name", "physics"),
                        "7.0",
                        null),
                List.of(new Claim.RankSlot(1, null, slot, null, false)),
                List.of(Finding.info("code", "Two words").onGpu("GPU-A")));
    }

    private static Claim claim(ProcessId launcher) {
        return claim(Proc.LIVE.bootId(), Proc.LIVE.pidNamespace(LIVE.pid()), launcher);
    }

    private List<Boolean> held() {
        return claims.current(_ -> {}).stream()
                .map(stored -> !claims.liveness().holdings(List.of(stored)).isEmpty())
                .toList();
    }

    @Test
    void aClaimComesBackWholeEvenWithALaterReleasesAdditions() {
        String text = ClaimFormat.write(claim(LIVE));

        assertThat(ClaimFormat.read(text.replace("seat ", "seat later=1 ") + "later kind=of-line\n"))
                .isEqualTo(claim(LIVE));
    }

    @Test
    void aSeatFollowsTheLauncherUntilItsRankArrivesAndThenTheRank() throws IOException {
        Path arrival = Arrivals.fileOf(claims.write(claim(LIVE)).file(), 1);
        assertThat(held()).containsExactly(true);

        Files.writeString(arrival, "");
        assertThat(held()).containsExactly(true);

        Files.writeString(arrival, DEAD + " 1\n");
        assertThat(held()).containsExactly(false);
    }

    @Test
    void aRankOutlivesItsLauncherUntilItLetsGo() throws IOException {
        Path file = claims.write(claim(DEAD)).file();
        Files.writeString(Arrivals.fileOf(file, 1), LIVE + " 1\n");
        assertThat(held()).containsExactly(true);

        claims.release(file, 1);
        assertThat(held()).containsExactly(false);
    }

    @Test
    void neitherARebootNorAVanishedContainerLeavesAnythingHeld() {
        claims.write(claim("an earlier boot", Proc.LIVE.pidNamespace(LIVE.pid()), LIVE));
        claims.write(claim(Proc.LIVE.bootId(), "pid:[1]", DEAD));

        assertThat(held()).containsExactly(false, false);
    }

    @Test
    void pruningKeepsADeadClaimWithItsRanksAmongTheEnded() throws IOException {
        Files.writeString(Arrivals.fileOf(claims.write(claim(LIVE)).file(), 1), DEAD + " 1\n");
        Files.writeString(claims.directory().ownFolder().resolve("launch-" + DEAD + ".ranks"), "");
        Path live = claims.write(claim(LIVE)).file();

        claims.pruneOwn(claims.current(_ -> {}));

        assertThat(StateFiles.namesIn(live.getParent()))
                .containsExactly(live.getFileName().toString(), "ended");
        assertThat(claims.ended().read(_ -> {}))
                .singleElement()
                .satisfies(ended ->
                        assertThat(ended.claim().slots().getFirst().rank()).isEqualTo(1));
    }

    @Test
    void theTimeAndStatusOfAReleaseOutlastPruning() {
        Claim.Release release = new Claim.Release(Instant.ofEpochMilli(9), new WaitStatus(768), "failed");
        claims.release(claims.write(claim(LIVE)).file(), 1, release);

        claims.pruneOwn(claims.current(_ -> {}));

        assertThat(claims.ended()
                        .read(_ -> {})
                        .getFirst()
                        .claim()
                        .slots()
                        .getFirst()
                        .release())
                .isEqualTo(release);
    }

    @Test
    void prunersThatRaceLoseNoRank() throws IOException {
        for (int i = 0; i < 300; i++) {
            Files.writeString(Arrivals.fileOf(claims.write(claim(DEAD)).file(), 1), DEAD + " 1\n");
        }
        List<StoredClaim> dead = claims.current(_ -> {});

        try (ExecutorService pruners = Executors.newFixedThreadPool(8)) {
            dead.forEach(stored ->
                    IntStream.range(0, 4).forEach(_ -> pruners.execute(() -> claims.pruneOwn(List.of(stored)))));
        }

        assertThat(claims.ended().read(_ -> {}))
                .hasSize(300)
                .allMatch(ended -> ended.claim().slots().getFirst().rank() != null);
    }

    @Test
    void theClaimOfAPlannerThatWasKilledBeforeItWonLeavesNoRecord() {
        Path file = claims.propose(claim(DEAD)).file();

        claims.pruneOwn(claims.current(_ -> {}));

        assertThat(claims.ended().read(_ -> {})).isEmpty();
        assertThat(file.getParent()).isEmptyDirectory();
    }

    @Test
    void aDeadClaimStaysUntilItCanBeKeptAmongTheEnded() throws IOException {
        claims.write(claim(DEAD));
        Path restriction = Files.createFile(claims.directory().ownPath("ended"));
        claims.pruneOwn(claims.current(_ -> {}));

        Files.delete(restriction);
        claims.pruneOwn(claims.current(_ -> {}));

        assertThat(claims.ended().read(_ -> {})).hasSize(1);
    }

    private static ClaimLiveness inContainer(Path proc) throws IOException {
        Files.createSymbolicLink(proc.resolve("self"), Path.of("1"));
        Files.createSymbolicLink(Files.createDirectories(proc.resolve("1/ns")).resolve("pid"), Path.of("pid:[2]"));
        Files.writeString(proc.resolve("1/stat"), "1 (sh) S" + " 0".repeat(20));
        return new ClaimLiveness(new Proc(proc), InstantSource.system());
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aContainerLeavesTheBackupsOfJobsThatItCannotSee(boolean sameBootId, @TempDir Path proc) throws IOException {
        Files.writeString(
                Files.createDirectories(proc.resolve("sys/kernel/random")).resolve("boot_id"),
                sameBootId ? Proc.LIVE.bootId() : "its own");
        Path file = claims.write(claim(LIVE)).file();
        Path backup = claims.filesOf(file).getLast();

        new ClaimStore(new StateDirectory(root.resolve("container"), UID), inContainer(proc)).pruneOwn(List.of());

        assertThat(backup).isNotEqualTo(file).exists();
    }

    @Test
    void aContainerPrunesClaimsThatItCannotJudgeOnlyWhenTheyPileUp(@TempDir Path proc) throws IOException {
        claims = new ClaimStore(claims.directory(), inContainer(proc));
        for (int i = 0; i < 103; i++) {
            claims.write(claim(new Proc(proc).bootId(), "pid:[1]", LIVE));
        }

        claims.pruneOwn(claims.current(_ -> {}));

        assertThat(held()).hasSize(100).containsOnly(false);
    }

    @Test
    void aClaimThatACleanerHasRemovedCountsUntilItsRankLetsGo() throws IOException {
        Path file = claims.write(claim(LIVE)).file();
        Path backup = claims.filesOf(file).getLast();
        assertThat(held()).containsExactly(true);

        Files.delete(file);
        assertThat(held()).containsExactly(true);
        assertThat(new ClaimStore(new StateDirectory(root.resolve("other"), UID)).current(_ -> {}))
                .isEmpty();

        claims.release(file, 1);
        assertThat(held()).isEmpty();
        claims.pruneOwn(List.of());
        assertThat(backup).doesNotExist();
    }

    @Test
    void skipsAndNamesWhatIsNoClaim() throws IOException {
        Path good = claims.write(claim(LIVE)).file();
        Files.createSymbolicLink(good.resolveSibling("link.claim"), good);
        Files.writeString(good.resolveSibling("corrupt.claim"), "claim version=1 id=%");
        Files.writeString(good.resolveSibling("newer.claim"), "claim version=2");
        Files.write(good.resolveSibling("huge.claim"), new byte[5 << 20]);
        List<String> skipped = new ArrayList<>();

        assertThat(claims.current(skipped::add)).extracting(StoredClaim::file).containsExactly(good);
        assertThat(String.join("\n", skipped)).contains("link.claim", "corrupt.claim", "version 2", "too large");
    }

    @Test
    void writesThroughNoLinkInPlaceOfItsFolder() throws IOException {
        Files.createSymbolicLink(root.resolve("gpuplace-" + UID), Files.createDirectory(root.resolve("elsewhere")));

        claims.write(claim(LIVE));

        assertThat(root.resolve("elsewhere")).isEmptyDirectory();
        assertThat(held()).containsExactly(true);
    }
}
