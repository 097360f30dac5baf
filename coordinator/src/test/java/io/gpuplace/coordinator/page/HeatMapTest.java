package io.gpuplace.coordinator.page;

import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.api.Usage;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.IntBinaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HeatMapTest {
    private static final Instant START = Instant.parse("2026-03-01T10:00:00Z");
    private static final Instant END = START.plusSeconds(1200);

    @ParameterizedTest(name = "{0}")
    @CsvSource({"it lags, 90, 40, 0", "it works while the others wait, 30, 95, 0", "it stops near the end, 90, 0, 115"})
    void oneRankAmongThousandsKeepsItsOwnRow(String story, int usual, int odd, int fromStep) {
        var random = new SplittableRandom(7);
        HeatMap map = of(5000, (rank, step) -> rank == 3217 && step >= fromStep ? odd : usual + random.nextInt(-4, 5));

        assertThat(map.rows()).hasSize(125);
        assertThat(map.ranksPerRow()).isEqualTo(40);
        assertThat(map.median()).hasSize(120).containsOnly(usual);
        assertThat(map.rows())
                .filteredOn(HeatMap.Row::standsOut)
                .singleElement()
                .satisfies(row -> {
                    assertThat(row.rank()).isEqualTo(3217);
                    assertThat(row.node()).isEqualTo("n402");
                    assertThat(row.percent().subList(fromStep, 120)).containsOnly(odd);
                });
    }

    @Test
    void nobodyStandsOutWhereAllDifferOrThereAreOnlyTwo() {
        assertThat(of(64, (rank, _) -> rank + 20).rows()).hasSize(64).noneMatch(HeatMap.Row::standsOut);
        assertThat(of(2, (rank, _) -> 90 * rank).rows()).hasSize(2).noneMatch(HeatMap.Row::standsOut);
    }

    @Test
    void timelinesOfOtherStartsAndStepsAreAlignedAndAGapStaysUnknown() {
        var builder = new HeatMap.Builder(START, END, 3, Usage.Timeline::utilizationPercent);
        builder.add(
                2,
                "n1",
                new Usage.Timeline(START.plusSeconds(20), 20, Arrays.asList(50, null, 70), null),
                START.plusSeconds(70));
        // This node's clock is ahead, which must not stretch the map.
        builder.add(
                0, "n0", new Usage.Timeline(START.plusSeconds(1190), 60, List.of(10, 10), null), END.plusSeconds(500));
        builder.add(1, "n0", new Usage.Timeline(START, 10, null, List.of(5)), END);
        HeatMap map = builder.build();

        assertThat(map.stepSeconds()).isEqualTo(10);
        assertThat(map.measuredRanks()).isEqualTo(2);
        assertThat(map.rows()).extracting(HeatMap.Row::rank).containsExactly(0, 2);
        assertThat(map.rows().getFirst().percent()).hasSize(120).endsWith(null, 10);
        assertThat(map.rows().getLast().percent()).startsWith(null, null, 50, 50, null, null, 70, null);
    }

    private static HeatMap of(int size, IntBinaryOperator percentOfRankAtStep) {
        var builder = new HeatMap.Builder(START, END, size, Usage.Timeline::utilizationPercent);
        IntStream.range(0, size).forEach(rank -> {
            List<Integer> points = IntStream.range(0, 120)
                    .mapToObj(step -> percentOfRankAtStep.applyAsInt(rank, step))
                    .toList();
            builder.add(rank, "n" + rank / 8, new Usage.Timeline(START, 10, points, null), END);
        });
        return builder.build();
    }
}
