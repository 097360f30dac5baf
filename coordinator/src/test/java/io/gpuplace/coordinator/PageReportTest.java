package io.gpuplace.coordinator;

import static io.gpuplace.coordinator.Browser.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.api.AllocationRef;
import io.gpuplace.api.NodeReport;
import io.gpuplace.api.Placement;
import io.gpuplace.api.XidEvent;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A job's report and the usage view, in a real browser. */
class PageReportTest extends BrowserTest {
    private static final String HEAT_MAP = "[data-key='Ranks over time']";

    /** The red of the heat map's pixel at these shares of its width and height. The less busy, the redder. */
    private static final String RED_AT = """
            const [card, across, down] = arguments;
            const canvas = document.querySelector(card + ' canvas');
            const [all, plot] = [canvas, document.querySelector(card + ' .u-over')].map((each) => each.getBoundingClientRect());
            const [x, y] = [plot.left - all.left + across * plot.width, plot.top - all.top + down * plot.height];
            return canvas.getContext('2d').getImageData(x, y, 1, 1).data[0];""";

    private Instant end;

    @BeforeEach
    void useTheBrowsersTime() {
        clock.advance(Duration.between(clock.instant(), Instant.now()));
        end = clock.instant().minusSeconds(600);
    }

    @Test
    void aJobOpensOnItsReportAndOneSlowRankStandsOutAmongThousands() {
        send(new MeasuredJob("41", "ann", 2048, 64, end, (rank, minute) -> rank == 1417 && minute >= 60 ? 10 : 90));
        open("#/job/41");
        eventually(() -> assertThat(browser.text(".outliers"))
                .startsWith("Unlike the others: rank 1417 on n41-22 , from about "));
        assertThat(browser.text(".heading")).contains("Job 41", "finished");
        assertThat(browser.text(".report"))
                .contains(
                        "GPU-hours 4,096 410 idle",
                        "Utilisation 90% GPUs from 50% to 90%",
                        "40 GiB of 80 GiB",
                        "2,048 kWh");
        assertThat(browser.text(".advice")).containsIgnoringCase("rank 1417");
        assertThat(browser.attributes(".pair time-chart", "aria-label"))
                .containsExactly(
                        "Utilisation over time, between 90% and 90%", "Memory over time, between 40 GiB and 40 GiB");

        // Row 88 stands for the ranks 1408 to 1423.
        double row = 88.5 / 128;
        eventually(() -> assertThat(browser.texts("canvas")).hasSize(3));
        assertThat((Long) browser.run(RED_AT, HEAT_MAP, 0.75, row)).isGreaterThan(220);
        for (List<Double> elsewhere :
                List.of(List.of(0.25, row), List.of(0.75, row - 1.0 / 128), List.of(0.75, row + 1.0 / 128))) {
            assertThat((Long) browser.run(RED_AT, HEAT_MAP, elsewhere.getFirst(), elsewhere.getLast()))
                    .isLessThan(90);
        }
        for (String look : List.of("dark", "narrow", "light")) {
            browser.prefer(look.equals("dark") ? "dark" : "light");
            browser.resize(look.equals("narrow") ? 380 : 1280, 1400);
            eventually(() -> assertThat(browser.run("return document.documentElement.scrollWidth <= innerWidth"))
                    .isEqualTo(true));
            browser.photograph("report-" + look);
        }

        String picture = "return document.querySelector('.pair canvas').toDataURL()";
        Object inLight = browser.run(picture);
        browser.click("#theme");
        eventually(() -> assertThat(browser.run(picture)).isNotEqualTo(inLight));
        browser.click("#theme");

        browser.pointAt(HEAT_MAP + " .u-over", 0.75, row).perform();
        eventually(() -> assertThat(browser.text(".tip:not([hidden])")).startsWith("10% · rank 1417 on n41-22"));
        browser.pointAt(HEAT_MAP + " .u-over", 0.75, row).click().perform();
        eventually(() -> assertThat(browser.text(".chosen")).startsWith("1417 n41-22 "));

        browser.go("#/job/41?map=memory");
        eventually(() -> assertThat(browser.attributes(HEAT_MAP + " time-chart", "aria-label"))
                .containsExactly("The memory of each rank over time"));
        assertThat(browser.texts(".outliers")).isEmpty();

        put(Samples.job("unwatched", 1, Placement.FINISHED, Samples.rank(0, "n1", 0)));
        browser.go("#/job/unwatched");
        eventually(() -> assertThat(browser.text("main")).contains("Nothing was measured."));
        assertThat(browser.texts("time-chart, .report")).isEmpty();
    }

    @Test
    void usageSaysWhoWastesGpusAndLeadsToTheirJobs() {
        send(new MeasuredJob("51", "ann", 4, 8, end, (_, _) -> 75));
        send(new MeasuredJob("52", "bob", 8, 8, end, (rank, _) -> rank == 0 ? 50 : -1));
        send(new MeasuredJob("53", "ann", 1, 8, end.minus(Duration.ofDays(3)), (_, _) -> 100));

        open("#/usage");
        assertThat(browser.texts("tbody tr")).containsExactly("bob 1 16 1 15 14 6%", "ann 2 10 8 2 0 80%");
        assertThat(browser.text(".totals")).contains("Held 26 by 3 jobs", "Idle 17 65% of held");
        browser.click(".chip[href$='days=1']");
        eventually(() -> assertThat(browser.texts("tbody tr")).endsWith("ann 1 8 6 2 0 75%"));

        browser.click("tbody a");
        eventually(() -> assertThat(browser.texts("tbody td:first-child")).containsExactly("52"));
        browser.click("tbody a");
        eventually(() -> assertThat(browser.text(".advice")).contains("7 of"));
        assertThat(browser.texts("[data-key='By GPU'] tbody tr"))
                .hasSize(8)
                .filteredOn(row -> row.contains(" 0% 0 B"))
                .hasSize(7);
    }

    @Test
    void usageDoesNotPassOffWhatWasNotMeasured() {
        put(Samples.job("unwatched", 1, Placement.FINISHED, Samples.rank(0, "n1", 0))
                .user("ann")
                .startedAt(end.minus(Duration.ofHours(10)))
                .endedAt(end)
                .endEstimated(false));
        open("#/usage");
        assertThat(browser.texts("tbody tr")).containsExactly("ann 1 10 - - - -");
        assertThat(browser.text(".totals")).contains("Idle - not measured").doesNotContain("0%");

        send(new MeasuredJob("54", "ann", 1, 8, end, (_, _) -> 100));
        open("#/usage");
        assertThat(browser.texts("tbody tr")).containsExactly("ann 2 12 2 0 0 -");
    }

    @Test
    void aJobShowsWhatBefellItsEarlierStepsToo() {
        var job = new MeasuredJob("61", "ann", 2, 8, end, (_, _) -> 50);
        var xid = new XidEvent("n61-0-1", 79, end.minusSeconds(60), true);
        send(job.node(0), job.report(0).xids(List.of(xid)));
        put(Samples.job("61.1", 1, Placement.RUNNING, Samples.rank(0, "n61-0", 0))
                .startedAt(end.plusSeconds(5)));

        open("#/job/61");
        eventually(() ->
                assertThat(browser.text("[data-key='Elsewhere in this job']")).contains("Xid 79", "n61-0-1"));
        assertThat(browser.text("main")).contains("Step 61.1", "Step 61.0, 2 ranks");
        browser.pointAt(HEAT_MAP + " .u-over", 0.5, 0.75).click().perform();
        eventually(() -> assertThat(browser.address()).isEqualTo("#/job/61.0?attempt=1&rank=1"));
        eventually(() ->
                assertThat(browser.text("[data-key='Faults while it ran']")).contains("Xid 79"));
    }

    @Test
    void aStepThatHasItsAllocationsIdOpensOnItsOwnReport() {
        for (int launch = 1; launch <= 2; launch++) {
            int busy = 40 * launch;
            NodeReport report = new MeasuredJob("71", "ann", 2, 8, end.plusSeconds(launch), (_, _) -> busy)
                    .report(0)
                    .build();
            Placement.Builder part = report.jobs().getFirst().toBuilder()
                    .id("71")
                    .launch("launch " + launch)
                    .allocation(new AllocationRef("pbs", "71", null, null, null, null, null));
            send("n71-0", Samples.report("n71-0", launch, part));
        }

        open("#/job/71?attempt=2");
        eventually(() -> assertThat(browser.text("main")).contains("Step 71", "Utilisation 80%", "By rank"));
        browser.go("#/job/71?attempt=1");
        eventually(() -> assertThat(browser.text("main")).contains("Utilisation 40%", "By rank"));
        assertThat(http.get("/api/v1/reports/71?step=true&serial=1").status()).isEqualTo(400);
    }

    private void send(MeasuredJob job) {
        IntStream.range(0, job.nodes()).forEach(node -> send(job.node(node), job.report(node)));
    }
}
