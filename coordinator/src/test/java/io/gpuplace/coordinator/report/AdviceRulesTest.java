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
        return AdviceRules.of(new AdviceRules.Facts(
                usages.size(),
                seconds,
                ended,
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
    void namesTheGpusAndRanksAndWhatToDo() {
        assertThat(advice(3600, 3600, true, "90 0 0 0 0 0 0 0", 40).getFirst().message())
                .isEqualTo("7 of its 8 GPUs were never used: n1:1, n1:2, n1:3, n1:4 and 3 more."
                        + " Ask for 1, or start a rank on each with gpuplace run.");
        assertThat(advice(3600, 3600, true, "90 88 55 91", 40).getFirst().message())
                .startsWith("One rank used far less of the GPU than the others, at 90%: rank 2 on n1 at 55%.");
        assertThat(AdviceRules.of(new AdviceRules.Facts(2, 10, true, null, List.of(), List.of(), List.of(2, 3))))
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
                AdviceRules.of(new AdviceRules.Facts(1, seconds, true, total, List.of(), List.of(), List.of()));

        assertThat(advice)
                .hasSize(said.isEmpty() ? 0 : 1)
                .allMatch(each -> each.message().contains("first " + said));
    }
}
