package io.gpuplace.diagnose;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import io.gpuplace.api.Diagnosis;
import io.gpuplace.api.internal.evidence.Evidence;
import io.gpuplace.api.internal.evidence.NcclCounts;
import io.gpuplace.api.internal.evidence.NcclCounts.Communicator;
import io.gpuplace.api.internal.evidence.RankProcess;
import io.gpuplace.api.internal.judge.Judge;
import io.gpuplace.diagnose.ras.RasAnswer;
import io.gpuplace.diagnose.ras.RasPolicy;
import io.gpuplace.diagnose.ras.RasWatch;
import io.gpuplace.fuzz.Fuzz;
import io.gpuplace.system.linux.Proc;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** NCCL's RAS service is played by this process, which is then the job's rank 0. */
@Timeout(60)
class RasTest {
    private static final int SELF = Proc.LIVE.self().pid();
    private static final Map<Integer, Integer> OURS = Map.of(100, 0, 101, 1);

    private final List<String> heard = new CopyOnWriteArrayList<>();
    private ServerSocket server;
    private volatile boolean hangsUp;

    /** The releases that differ in what they can bear, by their replies to SET FORMAT and MONITOR. */
    enum Release {
        V2_27("ERROR: Unknown command", "ERROR: Unknown command"),
        V2_28("OK", "ERROR: Unknown command"),
        V2_29("OK", "ERROR: Invalid event group 'none'");

        private final String toFormat;
        private final String toMonitor;

        Release(String toFormat, String toMonitor) {
            this.toFormat = toFormat;
            this.toMonitor = toMonitor;
        }
    }

    private static String member(int rank, String host, int pid, long allReduces) {
        return """
                {"rank": %d, "host": "%s", "pid": %d, "status": {"async_error": 0},
                 "collective_counts": {"Broadcast": 1, "AllReduce": %d}}""".formatted(rank, host, pid, allReduces);
    }

    private static String communicator(String... members) {
        return "{\"size\": " + members.length + ", \"ranks\": [" + String.join(",", members)
                + "], \"missing_ranks\": []}";
    }

    private static String answer(String... communicators) {
        return "{\"nccl_version\": \"2.29.7\", \"communicators\": [" + String.join(",", communicators) + "]}";
    }

    private static String ourWorld(long... allReduces) {
        return answer(communicator(IntStream.range(0, allReduces.length)
                .mapToObj(rank -> member(rank, "h" + rank, SELF + rank, allReduces[rank]))
                .toArray(String[]::new)));
    }

    @BeforeEach
    void listen() throws IOException {
        server = new ServerSocket(0, 8, InetAddress.getLoopbackAddress());
    }

    @AfterEach
    void close() throws IOException {
        server.close();
    }

    private void serve(Release release, IntFunction<String> answers) {
        Thread.ofPlatform().daemon().start(() -> {
            for (int look = 0; !server.isClosed(); look++) {
                try (Socket client = server.accept()) {
                    var commands =
                            new BufferedReader(new InputStreamReader(client.getInputStream(), StandardCharsets.UTF_8));
                    for (String command = "";
                            !hangsUp && !command.equals("STATUS") && (command = commands.readLine()) != null; ) {
                        heard.add(command);
                        String reply = switch (command) {
                            case "SET FORMAT json" -> release.toFormat;
                            case "MONITOR none" -> release.toMonitor;
                            case "STATUS" -> answers.apply(look);
                            default -> "OK";
                        };
                        client.getOutputStream().write((reply + "\n").getBytes(StandardCharsets.UTF_8));
                    }
                } catch (IOException _) {
                    // The client has heard enough, or the test is over.
                }
            }
        });
    }

    private RasWatch watch(RasPolicy policy, int looks, boolean allRanksRunHere) {
        var watch = new RasWatch(
                Proc.LIVE, 4, Map.of(SELF, 0), Map.of("NCCL_RAS_ADDR", "localhost:" + server.getLocalPort()), policy);
        AtomicInteger left = new AtomicInteger(looks);
        watch.watchWhile(() -> left.getAndDecrement() > 0, () -> allRanksRunHere);
        return watch;
    }

    @ParameterizedTest
    @CsvSource({
        "V2_27, USER,    true,  older than 2.28.7",
        "V2_28, USER,    false, can crash if a rank does not answer",
        "V2_28, UNASKED, true,  only when the job's user wants it"
    })
    void aVersionThatCouldCrashIsNeverAskedForItsStatus(
            Release release, RasPolicy policy, boolean allHere, String why) {
        serve(release, _ -> ourWorld(1, 1, 1, 1));

        RasWatch watch = watch(policy, 3, allHere);

        assertThat(heard).contains("SET FORMAT json").doesNotContain("STATUS");
        assertThat(watch.counts()).isNull();
        assertThat(watch.failure()).contains(why);
    }

    @ParameterizedTest
    @CsvSource({"V2_28, true", "V2_29, false"})
    void countsThatStandStillShowWhoIsBehind(Release release, boolean allHere) {
        serve(release, _ -> ourWorld(21, 21, 20, 21));

        NcclCounts counts = watch(RasPolicy.USER, 3, allHere).counts();

        assertThat(counts.advanced()).isFalse();
        assertThat(counts.timesAwaited()).isEqualTo(Map.of(2, counts.looks()));
        assertThat(counts.communicators().getFirst().newest()).isEqualTo("AllReduce 21");
    }

    @Test
    void countsThatStoodStillForAMomentAndThenCeasedAreNotUsed() {
        serve(Release.V2_29, _ -> ourWorld(21, 21, 20, 21));
        var watch = new RasWatch(
                Proc.LIVE, 4, Map.of(SELF, 0), Map.of("NCCL_RAS_ADDR", ":" + server.getLocalPort()), RasPolicy.USER);
        List<Long> ends = new ArrayList<>();

        watch.watchWhile(
                () -> {
                    NcclCounts counts = watch.counts();
                    if (ends.isEmpty() && counts != null) {
                        hangsUp = true;
                        ends.add(System.currentTimeMillis() + counts.millis() + 500);
                    }
                    return ends.isEmpty() || System.currentTimeMillis() < ends.getFirst();
                },
                () -> true);

        assertThat(watch.counts()).isNull();
        assertThat(watch.failure()).startsWith("it did not answer");
    }

    @Test
    void countsThatGrowHaveAdvanced() {
        serve(Release.V2_29, look -> ourWorld(look, look, look, look));

        NcclCounts counts = watch(RasPolicy.USER, 3, true).counts();

        assertThat(counts.advanced()).isTrue();
        assertThat(counts.communicators()).isEmpty();
    }

    @Test
    void aFragileVersionIsLeftAloneOnceARankIsMissing() {
        serve(Release.V2_28, _ -> ourWorld(1, 1, 1, 1).replace("[]", "[{\"rank\": 3}]"));

        assertThat(watch(RasPolicy.USER, 5, true).counts()).isNull();
        assertThat(heard).containsOnlyOnce("STATUS");
    }

    @ParameterizedTest
    @CsvSource({"V2_28, 1, 5", "V2_28, 2, 2", "V2_29, 2, 5"})
    void aFragileVersionWithSeveralCommunicatorsIsLeftAloneOnceItMoves(Release release, int communicators, int looks) {
        serve(
                release,
                look -> answer(Collections.nCopies(communicators, communicator(member(0, "h", SELF, look)))
                        .toArray(String[]::new)));

        NcclCounts counts = watch(RasPolicy.USER, 5, true).counts();

        assertThat(counts.advanced()).isTrue();
        assertThat(heard).filteredOn("STATUS"::equals).hasSize(looks);
    }

    @Test
    void aPortThatIsNotTheJobsIsNotConnectedTo() throws IOException {
        serve(Release.V2_29, _ -> ourWorld(1, 1, 1, 1));
        Process rank = new ProcessBuilder("sleep", "60").start();
        try {
            var watch = new RasWatch(
                    Proc.LIVE,
                    4,
                    Map.of((int) rank.pid(), 0),
                    Map.of("NCCL_RAS_ADDR", ":" + server.getLocalPort()),
                    RasPolicy.USER);
            watch.watchWhile(() -> true, () -> true);

            assertThat(watch.failure()).startsWith("none of the job's processes listens");
            assertThat(heard).isEmpty();
        } finally {
            rank.destroy();
        }
    }

    @Test
    void aPortThatTheJobHasGivenUpIsLeftAlone() {
        var watch = new RasWatch(
                Proc.LIVE, 4, Map.of(SELF, 0), Map.of("NCCL_RAS_ADDR", ":" + server.getLocalPort()), RasPolicy.USER);
        AtomicInteger left = new AtomicInteger(20);

        watch.watchWhile(
                () -> {
                    assertThatCode(server::close).doesNotThrowAnyException();
                    return left.getAndDecrement() > 0;
                },
                () -> true);

        assertThat(watch.failure()).startsWith("none of the job's processes listens");
    }

    @Test
    void anOutsizedAnswerIsDropped() {
        serve(Release.V2_29, _ -> " ".repeat(3 << 20));

        assertThat(watch(RasPolicy.AGENT_FOR_USER, 3, true).failure()).isEqualTo("its answer is larger than 2 MiB");
    }

    @ParameterizedTest
    @CsvSource({"'{\"communicators\": [%s{}]}'", "'{\"communicators\": [{\"ranks\": [%s{}]}]}'", "'{\"other\": [%s{}]}'"
    })
    void anAnswerOfTinyEntriesTakesLittleMemory(String form) {
        String text = form.formatted("{},".repeat(690_000));
        var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        RasAnswer.parse(withMissingRank(), 4, OURS);
        long before = threads.getCurrentThreadAllocatedBytes();

        assertThatThrownBy(() -> RasAnswer.parse(text, 4, OURS)).hasMessageStartingWith("its answer");

        assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(12 << 20);
    }

    @Test
    void ranksOfASmallerCommunicatorGetTheirNumbersInTheJob() {
        // The other node has the same pids.
        String text = answer(
                communicator(member(0, "b", 101, 5), member(1, "a", 101, 4)),
                communicator(
                        member(0, "a", 100, 9),
                        member(1, "a", 101, 9),
                        member(2, "b", 100, 9),
                        member(3, "b", 101, 9)));

        assertThat(RasAnswer.parse(text, 4, OURS).communicators().getFirst().launched())
                .isEqualTo(Map.of(3, 6L, 1, 5L));
    }

    @Test
    void anotherJobsAnswerIsRefused() {
        String text = answer(communicator(member(0, "a", 200, 9), member(1, "a", 101, 8)));

        assertThatThrownBy(() -> RasAnswer.parse(text, 2, OURS))
                .hasMessageContaining("does not list this job's processes");
    }

    /** Where GPUPLACE_HANG_CORPUS has a real answer of that kind, with the pids 1420 to 1423, that is read too. */
    @Test
    void aMissingRankIsReadDespiteTheCommaThatNccl228LeavesOut() throws IOException {
        List<String> texts = new ArrayList<>(List.of(withMissingRank()));
        Path recorded =
                Path.of(System.getenv().getOrDefault("GPUPLACE_HANG_CORPUS", "/nonexistent"), "nccl-ras/stop.txt");
        if (Files.exists(recorded)) {
            texts.add(Files.readString(recorded).replace("OK\n", "").replace("\"pid\": 142", "\"pid\": 10"));
        }
        for (String text : texts) {
            RasAnswer answer = RasAnswer.parse(text, 4, OURS);

            assertThat(answer.hasMissingRanks()).isTrue();
            assertThat(answer.communicators()).map(Communicator::unresponsive).containsExactly(List.of(3));
        }
    }

    private static String withMissingRank() {
        return answer(communicator(member(0, "a", 100, 9), member(1, "a", 101, 9), member(2, "a", 102, 8))
                .replace("\"size\": 3", "\"size\": 4")
                .replace("[]", """
                        [{"rank": 3, "host": "a", "pid": 103, "nvml_dev": 0
                          "status": {"unresponsive": true, "considered_dead": false}}]"""));
    }

    @Test
    void fuzzedAnswersAreJudgedOrRefused() throws Exception {
        List<String> words = List.of(
                "null",
                "[]",
                "{}",
                "-1",
                "1e400",
                "9223372036854775807",
                "\"rank\"",
                "\"ranks\": 7",
                "true",
                "\"\\u0007\"");
        Fuzz.run(2000, List.of(withMissingRank()), words, text -> {
            RasAnswer answer = RasAnswer.parse(text, 4, OURS);
            var counts = new NcclCounts(answer.version(), 4, 9, 1000, false, 1000, Map.of(), answer.communicators());
            var rank = new RankProcess(0, "n", 100, RankProcess.State.RUNNING, null, false, true, null, List.of());
            var watch = new Evidence.Watch(4, 0, 1000, 0, false, List.of());
            Diagnosis diagnosis =
                    Judge.judge(new Evidence(watch, List.of(rank), counts, List.of(), List.of(), List.of(), List.of()));
            diagnosis.evidence().forEach(Fuzz::assertClear);
            assertThat(diagnosis.suspects()).allMatch(suspect -> suspect.rank() >= 0 && suspect.rank() < 4);
        });
    }
}
