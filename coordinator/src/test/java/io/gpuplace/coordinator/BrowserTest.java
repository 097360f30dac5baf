package io.gpuplace.coordinator;

import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.api.NodeReport;
import io.gpuplace.api.Placement;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.openqa.selenium.Keys;

/** Gives each test an empty coordinator without tokens, and a browser that must have nothing to complain of. */
@Tag("root")
abstract class BrowserTest {
    static Browser browser;

    final TestClock clock = new TestClock();
    Coordinator coordinator;
    Http http;

    @BeforeAll
    static void startBrowser() {
        browser = new Browser();
    }

    @AfterAll
    static void stopBrowser() {
        browser.close();
    }

    @BeforeEach
    void start(@TempDir Path folder) {
        coordinator = ServiceTest.start(Storage.SQLITE.fresh(folder), clock, Map.of(), null);
        http = new Http(coordinator.address());
        browser.resize(1280, 800);
    }

    @AfterEach
    void stop() {
        browser.leave();
        coordinator.close();
        assertThat(browser.complaints()).isEmpty();
    }

    void open(String address) {
        browser.open(coordinator.address(), address);
    }

    void put(Placement.Builder job) {
        assertThat(http.put("/api/v1/jobs/" + job.build().id(), job.build()).refusal())
                .isIn("200", "201");
    }

    void send(String node, NodeReport.Builder report) {
        assertThat(http.put("/api/v1/nodes/" + node, report.build()).refusal()).isEqualTo("200");
    }

    static void type(String field, String text) {
        browser.click("input[name=" + field + "]");
        browser.run("document.activeElement.select()");
        browser.paste(text);
    }

    static void enter(String field, String text) {
        type(field, text);
        browser.press(Keys.ENTER);
    }
}
