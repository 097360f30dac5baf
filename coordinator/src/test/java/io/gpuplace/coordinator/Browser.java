package io.gpuplace.coordinator;

import static org.awaitility.Awaitility.await;

import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.logging.Level;
import org.awaitility.core.ThrowingRunnable;
import org.openqa.selenium.By;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.openqa.selenium.interactions.Actions;
import org.openqa.selenium.logging.LogEntry;
import org.openqa.selenium.logging.LogType;
import org.openqa.selenium.logging.LoggingPreferences;

/** Debian's Chromium, headless. Both programs are named, so Selenium downloads nothing; and no name resolves in it. */
final class Browser implements AutoCloseable {
    /** Less than the minute after which a view without readings is fetched again unasked. */
    private static final Duration PATIENCE = Duration.ofSeconds(45);

    private final ChromeDriver driver;

    Browser() {
        var logs = new LoggingPreferences();
        logs.enable(LogType.BROWSER, Level.WARNING);
        var options = new ChromeOptions()
                .setBinary("/usr/bin/chromium")
                .addArguments(
                        "--headless",
                        "--no-sandbox",
                        "--disable-gpu",
                        "--disable-dev-shm-usage",
                        "--disable-component-update",
                        "--hide-scrollbars",
                        "--no-proxy-server",
                        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        options.setCapability("goog:loggingPrefs", logs);
        driver = new ChromeDriver(
                new ChromeDriverService.Builder()
                        .usingDriverExecutable(new File("/usr/bin/chromedriver"))
                        .build(),
                options);
    }

    static void eventually(ThrowingRunnable assertion) {
        await().atMost(PATIENCE)
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(40))
                .pollInSameThread()
                .untilAsserted(assertion);
    }

    /** Loads the page afresh, as a link from elsewhere would. */
    void open(URI coordinator, String address) {
        leave();
        driver.get(coordinator + "/" + address);
        settle();
    }

    void leave() {
        driver.get("about:blank");
    }

    /** Goes to another view, as a link in the page would. */
    void go(String address) {
        driver.executeAsyncScript(
                "addEventListener('hashchange', () => arguments[1](), {once: true}); location.hash = arguments[0]",
                address);
        settle();
    }

    String address() {
        return (String) run("return location.hash");
    }

    void resize(int width, int height) {
        driver.executeCdpCommand(
                "Emulation.setDeviceMetricsOverride",
                Map.of("width", width, "height", height, "deviceScaleFactor", 1, "mobile", false));
    }

    /** Sets the system's theme. */
    void prefer(String scheme) {
        driver.executeCdpCommand(
                "Emulation.setEmulatedMedia",
                Map.of("features", List.of(Map.of("name", "prefers-color-scheme", "value", scheme))));
    }

    /** The text of each match, with a space between its parts. All are read at once, so no refresh comes between. */
    List<String> texts(String selector) {
        return strings("""
                const words = (node) => node instanceof Text ? [node.data] : [...node.childNodes].flatMap(words);
                return [...document.querySelectorAll(arguments[0])]
                    .map((each) => words(each).join(' ').replace(/\\s+/g, ' ').trim());""", selector);
    }

    String text(String selector) {
        return String.join("\n", texts(selector));
    }

    List<String> attributes(String selector, String name) {
        return strings(
                "return [...document.querySelectorAll(arguments[0])].map((each) => each.getAttribute(arguments[1]))",
                selector,
                name);
    }

    List<String> strings(String script, Object... arguments) {
        return ((List<?>) run(script, arguments)).stream().map(String::valueOf).toList();
    }

    Object run(String script, Object... arguments) {
        return driver.executeScript(script, arguments);
    }

    /** For a script that ends by calling its last argument. */
    Object runUntilDone(String script, Object... arguments) {
        return driver.executeAsyncScript(script, arguments);
    }

    void click(String selector) {
        List<WebElement> found = await().atMost(PATIENCE)
                .pollDelay(Duration.ZERO)
                .pollInSameThread()
                .until(() -> driver.findElements(By.cssSelector(selector)), matches -> !matches.isEmpty());
        found.getFirst().click();
    }

    /** Moves the pointer to these shares of an element's width and height, when performed. */
    Actions pointAt(String selector, double across, double down) {
        List<?> place = (List<?>) run("""
                const [selector, across, down] = arguments, element = document.querySelector(selector);
                element.scrollIntoView({block: 'center'});
                const {left, top, width, height} = element.getBoundingClientRect();
                return [left + across * width, top + down * height].map(Math.floor);""", selector, across, down);
        return new Actions(driver)
                .moveToLocation(((Number) place.getFirst()).intValue(), ((Number) place.getLast()).intValue());
    }

    /** Sends keys to whatever has the focus. */
    void press(CharSequence... keys) {
        new Actions(driver).sendKeys(keys).perform();
    }

    /** Puts text in the focused field in one step. */
    void paste(String text) {
        driver.executeCdpCommand("Input.insertText", Map.of("text", text));
    }

    /** Script errors and breaches of the content security policy, since the last call. */
    List<String> complaints() {
        return driver.manage().logs().get(LogType.BROWSER).getAll().stream()
                .map(LogEntry::getMessage)
                .filter(message -> !message.matches(".*/api/.* Failed to load resource.*"))
                .toList();
    }

    /** Leaves a picture in the module's target/page, for a person to look at. */
    void photograph(String name) {
        try {
            Path classes = Path.of(Browser.class
                    .getProtectionDomain()
                    .getCodeSource()
                    .getLocation()
                    .toURI());
            Path folder = Files.createDirectories(classes.resolveSibling("page"));
            Files.write(folder.resolve(name + ".png"), driver.getScreenshotAs(OutputType.BYTES));
        } catch (IOException | URISyntaxException e) {
            throw new AssertionError("the picture " + name + " could not be kept", e);
        }
    }

    @Override
    public void close() {
        driver.quit();
    }

    private void settle() {
        eventually(() -> {
            if (texts("main:not([aria-busy]) h1").isEmpty()) {
                throw new AssertionError("no view is shown: " + text("body") + " " + complaints());
            }
        });
    }
}
