package io.gpuplace.coordinator;

import io.gpuplace.api.CoordinatorClient;
import io.gpuplace.api.CoordinatorException;
import io.gpuplace.api.NodeReport;
import io.gpuplace.api.Placement;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Locale;
import java.util.stream.IntStream;
import org.openqa.selenium.Keys;

/** The page on a large cluster, beside itself on one that just fills a screen. Times are the browser's own. */
final class PageBenchmark {
    private static final int RUNS = 7;
    private static final int NODES = 10_000;
    private static final int RANKS = 100_000;
    private static final int RANKS_PER_PART = 10_000;
    private static final int MEASURED_RANKS = 16_384;
    private static final int READERS = 50;
    private static final int ROUNDS = 10;
    private static final double NEVER_SILENT_SECONDS = 3600;

    /** From following a link until the frame after its view was drawn. */
    private static final String OPEN_A_VIEW = """
            const [address, done] = arguments, main = document.querySelector('main'), start = performance.now();
            new MutationObserver((_, observer) => {
              if (!main.ariaBusy) {
                observer.disconnect();
                requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
              }
            }).observe(main, {attributeFilter: ['aria-busy']});
            location.hash = address;""";

    /** From following a link until the frame in which the job's heat map names its slow rank. */
    private static final String OPEN_A_REPORT = """
            const [address, done] = arguments, start = performance.now(), id = address.split('/').pop();
            const look = () => document.querySelector('.outliers')?.textContent.includes(`rank 77 on n${id}-`)
              ? setTimeout(() => done(performance.now() - start)) : requestAnimationFrame(look);
            location.hash = address;
            look();""";

    private static final String FETCH = """
            const [path, copies, done] = arguments, start = performance.now();
            const headers = {Authorization: 'Bearer ' + sessionStorage['gpuplace.token']};
            const one = async () => (await fetch(path, {headers, cache: 'no-store'})).arrayBuffer();
            Promise.all(Array.from({length: copies}, one)).then(() => done(performance.now() - start));""";

    private final BenchService service;
    private final Browser browser;
    private final CoordinatorClient client;
    private int lastId = 9_000_000;

    private PageBenchmark(BenchService service, Browser browser, CoordinatorClient client) {
        this.service = service;
        this.browser = browser;
        this.client = client;
    }

    public static void main(String[] arguments) throws Exception {
        try (var service = new BenchService(Storage.SQLITE);
                var browser = new Browser();
                var client = CoordinatorClient.builder(service.address())
                        .token(() -> BenchService.TOKEN)
                        .timeout(Duration.ofMinutes(2))
                        .build()) {
            new PageBenchmark(service, browser, client).run();
        }
    }

    private void run() throws CoordinatorException, InterruptedException {
        report(0, 100, 0);
        putJob("small", 128);
        browser.resize(1280, 900);
        browser.open(service.address(), "");
        browser.paste(BenchService.TOKEN);
        browser.press(Keys.ENTER);
        browser.click("main .heading");
        double fewNodes = opening("#/", Duration.ZERO);
        double fewRanks = opening("#/job/small", Duration.ZERO);

        browser.go("#/jobs?user=nobody");
        report(100, NODES, 0);
        putJob("large", RANKS);
        // After this rest, the coordinator has to add up and order every node again.
        compare("the cluster, 10,000 nodes and 100", opening("#/", Duration.ofSeconds(5)), fewNodes);
        service.note(
                "elements on the page", String.valueOf(browser.run("return document.querySelectorAll('*').length")));
        browser.photograph("large-cluster");
        compare("a job, 100,000 ranks and 128", opening("#/job/large?rank=70000", Duration.ZERO), fewRanks);
        browser.run("scrollTo(0, 0)");
        browser.photograph("large-job");

        browser.go("#/jobs?user=nobody");
        double[] searches = IntStream.range(0, RUNS)
                .mapToDouble(run -> fetch("api/page/search?text=" + (1230 + run), 1))
                .toArray();
        service.note("a search", String.format(Locale.ROOT, "%.0f ms", median(searches)));
        readers();
        storm();
        reports();
    }

    /** Each opening is of a job that nobody has looked at lately, so nothing is cached. */
    private void reports() {
        browser.go("#/jobs?user=nobody");
        double[] times = IntStream.of(128, 128, MEASURED_RANKS)
                .mapToDouble(size -> {
                    var job = new MeasuredJob(
                            String.valueOf(++lastId),
                            "ann",
                            size,
                            8,
                            Instant.now(),
                            (rank, minute) -> rank == 77 ? 30 : 85 + (rank + minute) % 9);
                    IntStream.range(0, job.nodes())
                            .parallel()
                            .forEach(node ->
                                    report(job.node(node), job.report(node).build()));
                    return ((Number) browser.runUntilDone(OPEN_A_REPORT, "#/job/" + job.id())).doubleValue();
                })
                .toArray();
        compare("a report's heat map, 16,384 ranks and 128", times[2], times[1]);
        browser.photograph("large-report");
    }

    private void readers() throws InterruptedException {
        double cpu = service.cpuSeconds();
        long start = System.nanoTime();
        for (int round = 0; round < ROUNDS; round++) {
            Thread.sleep(Math.max(0, 2000 - (long) fetch("api/page/cluster", READERS)));
        }
        double seconds = (System.nanoTime() - start) / 1e9;
        service.note(
                READERS + " readers of the cluster, each every 2 s",
                String.format(
                        Locale.ROOT,
                        "%.0f%% of a core, at %.0f requests/s",
                        100 * (service.cpuSeconds() - cpu) / seconds,
                        READERS * ROUNDS / seconds));
    }

    /** Each of these reports ends a job's part and begins another. */
    private void storm() {
        browser.go("#/");
        browser.run("performance.clearResourceTimings()");
        long start = System.nanoTime();
        report(0, 2000, 600);
        service.note(
                "2,000 nodes change their jobs",
                String.format(
                        Locale.ROOT,
                        "the page fetches %s times in %.0f s",
                        browser.run("return performance.getEntriesByType('resource').length"),
                        (System.nanoTime() - start) / 1e9));
    }

    private double opening(String address, Duration rest) throws InterruptedException {
        double[] times = new double[RUNS];
        for (int run = 0; run < RUNS; run++) {
            browser.go("#/jobs?user=nobody&run=" + run);
            Thread.sleep(rest);
            times[run] = ((Number) browser.runUntilDone(OPEN_A_VIEW, address)).doubleValue();
        }
        if (browser.texts(".row").size() < 16 || !browser.complaints().isEmpty()) {
            throw new IllegalStateException(address + " shows " + browser.text("main"));
        }
        return median(times);
    }

    private double fetch(String path, int copies) {
        return ((Number) browser.runUntilDone(FETCH, path, copies)).doubleValue();
    }

    private void report(int from, int to, int round) {
        IntStream.range(from, to)
                .parallel()
                .forEach(node -> report(
                        BenchFleet.rank(0, node).build().node(), BenchFleet.report(node, round, NEVER_SILENT_SECONDS)));
    }

    private void report(String node, NodeReport report) {
        try {
            client.report(node, report);
        } catch (CoordinatorException e) {
            throw new IllegalStateException(e);
        }
    }

    private void putJob(String id, int size) throws CoordinatorException {
        for (int first = 0; first < size; first += RANKS_PER_PART) {
            client.putJob(Samples.job(id, size, Placement.RUNNING)
                    .ranks(IntStream.range(first, Math.min(size, first + RANKS_PER_PART))
                            .mapToObj(rank -> BenchFleet.rank(rank, rank / 8)
                                    .memory(Samples.used((100L + rank % 13) << 30))
                                    .build())
                            .toList())
                    .build());
        }
    }

    private void compare(String what, double large, double small) {
        service.note(what, String.format(Locale.ROOT, "%.0f ms and %.0f ms: %.2f times", large, small, large / small));
    }

    private static double median(double[] values) {
        return Arrays.stream(values).sorted().toArray()[values.length / 2];
    }
}
