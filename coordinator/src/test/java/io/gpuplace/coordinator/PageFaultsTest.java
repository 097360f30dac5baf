package io.gpuplace.coordinator;

import static io.gpuplace.coordinator.Samples.job;
import static io.gpuplace.coordinator.Samples.rank;
import static io.gpuplace.coordinator.Samples.report;
import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.api.Finding;
import io.gpuplace.api.Placement;
import io.gpuplace.api.XidEvent;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class PageFaultsTest extends BrowserTest {
    @Test
    void offendersAreRankedAndLeadToTheJobsThatTheyHit() {
        Placement.Builder hit =
                job("<b>hit", 1, Placement.RUNNING, rank(0, "n1", 1)).startedAt(TestClock.START);
        List<XidEvent> xids = Stream.of(48, 79)
                .map(code -> new XidEvent("n1-1", code, TestClock.START, true))
                .toList();
        send("n1", report("n1", 1).xids(xids));
        assertThat(http.put("/api/v1/jobs/%3Cb%3Ehit", hit.build()).refusal()).isEqualTo("201");
        send(
                "n2",
                report("n2", 1)
                        .findings(List.of(
                                Finding.warning("remap-pending", "").onGpu("n2-0"),
                                Finding.warning("nic-slow", "a"),
                                Finding.warning("nic-slow", "b"))));

        open("#/faults?days=36500");
        Browser.eventually(
                () -> assertThat(browser.texts("tbody td:first-child")).containsExactly("n1-1", "n2-0"));
        assertThat(browser.text("tbody tr")).contains("GPU 1", "xid-79 (fallen off the bus)", "<b>hit");
        browser.photograph("faults");

        browser.click(".chip[href*='by=node']");
        Browser.eventually(
                () -> assertThat(browser.texts("tbody td:first-child")).containsExactly("n2", "n1"));
        assertThat(browser.text("tbody tr")).contains("degraded", "nic-slow ×2");

        browser.click(".chip[href*='by=code']");
        Browser.eventually(
                () -> assertThat(browser.texts("tbody td:first-child")).hasSize(4));
        browser.click("tbody a");
        Browser.eventually(() -> assertThat(browser.text("h1")).contains("<b>hit"));
    }
}
