package io.gpuplace.coordinator.report;

import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.api.JobReport.Advice;
import io.gpuplace.api.Usage;
import io.gpuplace.api.internal.TimelineBuilder;
import io.gpuplace.coordinator.Usages;
import io.gpuplace.coordinator.report.Summaries.Entry;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AdviceRulesTest {
    private static final Instant START = Instant.parse("2026-03-01T10:00:00Z");

    private static List<Advice> advice(int seconds, int measured, boolean ended, String percents, double gibibytes) {
        List<Usage> usages = Stream.of(percents.split(" ", -1))
                .map(percent -> Usages.steady(START, measured, Double.parseDouble(percent), gibibytes))
                .toList();
        return advice(usages.size(), seconds, ended, false, usages);
    }

    private static List<Advice> advice(int gpus, int seconds, boolean ended, boolean cutShort, List<Usage> usages) {
        return AdviceRules.of(new AdviceRules.Facts(
                gpus,
                seconds,
                ended,
                cutShort,
                usages.getFirst(),
                entries(usages, "GPU-"),
                entries(usages, ""),
                List.of()));
    }

    private static List<Entry> entries(List<Usage> usages, String uuid) {
        return IntStream.range(0, usages.size())
                .mapToObj(i -> new Entry("n1", uuid, i, usages.get(i)))
                .toList();
    }

    @ParameterizedTest
    @CsvSource({
        "3600, 3600, true,  90 88 91 85, 40, ''",
        "3600, 3600, true,  90 0 0 0,    40, gpus-unused",
        "20,   20,   true,  90 0,        40, gpus-unused",
        "3600, 600,  true,  90 0,        40, ''",
        "3600, 2000, true,  90 0,        4,  ''",
        "400,  280,  false, 90 0,        40, gpus-unused",
        "60,   60,   false, 0 0,         0,  ''",
        "600,  600,  false, 0 0,         0,  gpus-unused",
        "3600, 3600, true,  90 88 55 91, 40, rank-below-peers",
        "3600, 3600, true,  95 50,       40, rank-below-peers",
        "30,   30,   true,  90 88 55 91, 40, ''",
        "3600, 3600, true,  12 4 11 12,  40, utilization-low",
        "200,  200,  true,  12 12,       4,  ''",
        "3600, 3600, true,  90 90,       4,  memory-hardly-used",
        "20,   20,   true,  90 90,       78, memory-nearly-full"
    })
    void saysOnlyWhatTheFiguresShow(
            int seconds, int measured, boolean ended, String percents, double gibibytes, String codes) {
        assertThat(String.join(
                        " ",
                        advice(seconds, measured, ended, percents, gibibytes).stream()
                                .map(Advice::code)
                                .toList()))
                .isEqualTo(codes);
    }

    @Test
    void aJobAtItsStartIsNotToldToAskForFewerGpus() {
        Usage unused = Usages.steady(START, 20, 0, 0);
        assertThat(advice(2, 20, false, false, List.of(unused)))
                .as("one node has yet to report")
                .isEmpty();
        assertThat(advice(2, 20, true, true, List.of(Usages.steady(START, 20, 5, 1), unused)))
                .as("it crashed")
                .isEmpty();
        assertThat(advice(1, 3600, true, true, List.of(Usages.steady(START, 3600, 0, 0))))
                .extracting(Advice::code)
                .containsExactly("gpus-unused");
    }

    @Test
    void memoryIsNotCalledHardlyUsedWhileAGpuIsUnknown() {
        assertThat(advice(2, 3600, true, false, List.of(Usages.steady(START, 3600, 90, 4))))
                .isEmpty();
    }

    @Test
    void aRankIsNotBlamedForTheLossOfItsAgentOrForSharingItsGpu() {
        Usage busy = Usages.steady(START, 3600, 90, 40);
        Usage onlyItsStart = Usages.steady(START, 120, 20, 40);
        Usage sharing = sharing(45);

        assertThat(advice(3, 3600, true, false, List.of(busy, busy, onlyItsStart)))
                .isEmpty();
        assertThat(advice(3, 3600, true, false, List.of(busy, busy, sharing, sharing)))
                .isEmpty();
        assertThat(advice(2, 3600, true, false, List.of(sharing, sharing, sharing, sharing(10))))
                .extracting(Advice::code)
                .containsExactly("rank-below-peers");
    }

    private static Usage sharing(double percent) {
        return new Usage(
                3600, percent, percent, null, null, null, null, null, null, null, null, null, 0.0, true, null, null);
    }

    @Test
    void namesTheGpusAndRanksAndWhatToDo() {
        assertThat(advice(3600, 3600, true, "90 0 0 0 0 0 0 0", 40).getFirst().message())
                .isEqualTo("7 of its 8 GPUs were never used: n1:1, n1:2, n1:3, n1:4 and 3 more."
                        + " Ask for 1, or start a rank on each with gpuplace run.");
        assertThat(advice(3600, 3600, true, "90 88 55 91", 40).getFirst().message())
                .startsWith(
                        "One rank used far less of the GPU than the others: rank 2 on n1 at 55%, against a median of 90%.");
        assertThat(AdviceRules.of(new AdviceRules.Facts(2, 10, true, false, null, List.of(), List.of(), List.of(2, 3))))
                .singleElement()
                .extracting(Advice::message)
                .asString()
                .startsWith("Ranks 2, 3 ran on cores far from the GPU");
    }

    @ParameterizedTest
    @CsvSource({"3600, 1200, true, 20 min", "3600, 180, true, ''", "86400, 3600, true, 60 min", "3600, 1200, false, ''"
    })
    void aLongStartCountsOnlyIfItWasSeenToBeIdle(int seconds, int idle, boolean seen, String said) {
        TimelineBuilder timeline = TimelineBuilder.spanning(START, START.plusSeconds(seconds));
        timeline.add(START, START.plusSeconds(idle), seen ? 0.0 : null, null);
        timeline.add(START.plusSeconds(idle), START.plusSeconds(seconds), 90.0, null);
        Usage total = Usages.steady(START, seconds, 60, 40).withTimeline(timeline.build());

        List<Advice> advice =
                AdviceRules.of(new AdviceRules.Facts(1, seconds, true, false, total, List.of(), List.of(), List.of()));

        assertThat(advice)
                .hasSize(said.isEmpty() ? 0 : 1)
                .allMatch(each -> each.message().contains("first " + said));
    }
}
