package io.gpuplace.coordinator;

import static io.gpuplace.coordinator.Browser.eventually;
import static io.gpuplace.coordinator.Samples.job;
import static io.gpuplace.coordinator.Samples.rank;
import static io.gpuplace.coordinator.Samples.report;
import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.api.Finding;
import io.gpuplace.api.Gpu;
import io.gpuplace.api.Placement;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The page in a real browser, while the coordinator is slow or hangs. */
class PageOutageTest extends BrowserTest {
    /** Runs the page's timers and its clock ten times as fast. */
    private static final String HURRY = """
            const [wait, timeout, now] = [setTimeout, AbortSignal.timeout, performance.now.bind(performance)];
            const start = now();
            window.setTimeout = (action, delay) => wait(action, delay / 10);
            AbortSignal.timeout = (delay) => timeout.call(AbortSignal, delay / 10);
            performance.now = () => start + 10 * (now() - start);""";

    /** Counts the ticks of a timer until the page says "Stale". A busy machine drops ticks, and never adds any. */
    private static final String TIME_UNTIL_STALE = """
            window.waited = 0;
            setInterval(() => waited += document.querySelector('#connection.stale') ? 0 : 100, 100);""";

    @Test
    void aHangMakesThePageStaleAndAClickThenLosesNothing() throws IOException {
        send("n1", report("n1", 1, job("j", 1, Placement.RUNNING, rank(0, "n1", 0))));
        try (var relay = new Relay(coordinator.address())) {
            browser.open(relay.address(), "#/node/n1");
            // This view has no readings, so nothing but the page's own probe would notice.
            browser.go("#/jobs");
            eventually(() -> assertThat(browser.text("#connection")).isEqualTo("Live"));
            browser.run(TIME_UNTIL_STALE);
            relay.hold();
            eventually(() -> assertThat(browser.text("#connection")).isEqualTo("Stale"));
            assertThat(browser.text("#outage")).startsWith("The coordinator does not answer. This is how things stood");
            assertThat((Long) browser.run("return waited")).isLessThanOrEqualTo(15_000);

            browser.run(HURRY);
            browser.click("tbody a");
            eventually(() -> assertThat(browser.text("#outage")).contains("This is the last view"));
            assertThat(browser.texts("tbody td:first-child")).containsExactly("j");
            browser.go("#/node/n1");
            assertThat(browser.text("h1")).isEqualTo("Node n1");
            assertThat(browser.text("#outage:not([hidden])")).contains("This is how things stood");

            relay.release();
            eventually(() -> assertThat(browser.text("#connection")).isEqualTo("Live"));
            assertThat(browser.texts("#outage:not([hidden])")).isEmpty();
        }
    }

    @Test
    void eachAnswerBelongsToItsOwnDialog() throws IOException {
        send("n1", report("n1", 1));
        try (var relay = new Relay(coordinator.address())) {
            browser.open(relay.address(), "#/");
            browser.go("#/node/n1");
            relay.hold();
            browser.click("button[data-gpu=n1-0]");
            browser.click("#cordon-confirm");
            assertThat(browser.text("#cordon-cancel")).isEqualTo("Close");
            assertThat(browser.text("#cordon-sent:not([hidden])")).contains("does not take it back");
            browser.click("#cordon-cancel");
            browser.click("button[data-gpu=n1-1]");
            relay.release();
            eventually(() -> assertThat(browser.text("#answers span")).isEqualTo("n1-0 is cordoned."));
            assertThat(browser.texts("dialog[open] code, dialog[open] button:enabled"))
                    .containsExactly("n1-1", "Cancel", "Cordon");

            browser.run("history.back()");
            eventually(() -> assertThat(browser.text("h1")).isEqualTo("Cluster"));
            assertThat(browser.texts("dialog[open]")).isEmpty();
            assertThat(http.get("/api/v1/gpus/n1-1").as(Gpu.class).cordon()).isNull();
        }
    }

    @Test
    void aGpuWithFaultsAndNoCordonIsToldWhatWillBeClearedAndWhatWillNot() {
        send(
                "n1",
                report("n1", 1)
                        .findings(List.of(
                                Finding.of("xid-hardware", Finding.CRITICAL, "Xid 79")
                                        .onGpu("n1-0"),
                                Finding.of("row-remap-failed", Finding.CRITICAL, "No spare row")
                                        .onGpu("n1-0"))));
        open("#/gpu/n1-0");
        assertThat(browser.texts("main button")).containsExactly("Cordon", "Clear faults");
        browser.click("button[data-action='Clear faults']");
        assertThat(browser.text("#cordon-effect"))
                .contains("no cordon", "clears xid-hardware", "does not clear row-remap-failed", "stays unhealthy")
                .doesNotContain("may use");
    }
}
