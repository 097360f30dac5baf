package io.gpuplace.api.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.gpuplace.api.Usage;
import java.time.Instant;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class TimelineBuilderTest {
    private static final Instant START = Instant.parse("2026-03-01T10:00:00Z");

    @Test
    void aSampleIsDividedAmongItsPointsAndAGapStaysUnknown() {
        var builder = new TimelineBuilder(START, 10);
        builder.add(at(-5), at(15), 100.0, 50.0);
        builder.add(at(15), at(20), 0.0, null);
        builder.add(at(30), at(31), 7.0, 9.0);

        assertThat(builder.build().utilizationPercent()).containsExactly(100, 50, null, 7);
        assertThat(builder.build().memoryPercent()).containsExactly(50, 50, null, 9);
    }

    @Test
    void howeverLongTheJobItHasAtMost120PointsThatKeepItsMean() {
        var random = new SplittableRandom(17);
        for (int samples : new int[] {120, 121, 241, 5000, 260_000}) {
            var builder = new TimelineBuilder(START, 10);
            double sum = 0;
            for (long i = 0; i < samples; i++) {
                double percent = random.nextDouble(100.0 * i / samples + 1) % 100;
                builder.add(at(10 * i), at(10 * i + 10), percent, 1.0);
                sum += percent;
            }
            Usage.Timeline timeline = builder.build();
            double fromPoints = 0;
            for (int point = 0; point < timeline.utilizationPercent().size(); point++) {
                long seconds = Math.min(timeline.stepSeconds(), 10L * samples - (long) point * timeline.stepSeconds());
                fromPoints += timeline.utilizationPercent().get(point) * seconds / 10.0;
            }
            assertThat(timeline.utilizationPercent()).hasSizeBetween(61, 120).doesNotContainNull();
            assertThat(fromPoints / samples).isCloseTo(sum / samples, within(0.2));
        }
    }

    @Test
    void timelinesWithOtherStepsAndStartsAreAveraged() {
        var early = new TimelineBuilder(START, 60);
        early.add(at(0), at(120), 80.0, 10.0);
        var late = new TimelineBuilder(at(60), 7);
        late.add(at(60), at(180), 20.0, 10.0);

        TimelineBuilder both = TimelineBuilder.spanning(START, at(240));
        both.add(early.build(), at(120));
        both.add(late.build(), at(180));

        assertThat(both.build().stepSeconds()).isEqualTo(2);
        assertThat(both.build().utilizationPercent()).hasSize(120);
        assertThat(both.build().utilizationPercent().stream().distinct()).containsExactly(80, 50, 20, null);
    }

    private static Instant at(long seconds) {
        return START.plusSeconds(seconds);
    }
}
