package io.gpuplace.monitor.report;

import io.gpuplace.api.CoordinatorClient;
import io.gpuplace.api.CoordinatorException;
import io.gpuplace.api.Json;
import io.gpuplace.api.NodeReport;
import io.gpuplace.api.Placement;
import io.gpuplace.api.ReportReply;
import io.gpuplace.api.internal.Readings;
import io.gpuplace.base.Refusal;
import java.net.HttpURLConnection;
import java.time.Duration;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BiConsumer;
import java.util.logging.Logger;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/** Sends the newest report to the coordinator, on a thread of its own, so that an outage never delays a sample. */
public final class ReportSender {
    private static final Logger LOG = Logger.getLogger(ReportSender.class.getName());
    private static final Duration MIN_TIMEOUT = Duration.ofSeconds(4);
    private static final Duration MAX_TIMEOUT = Duration.ofSeconds(10);

    private final CoordinatorClient client;
    private final String node;
    private final Duration interval;
    private final BiConsumer<NodeReport, ReportReply> onReply;
    private final BlockingQueue<NodeReport> newest = new ArrayBlockingQueue<>(1);
    private final Thread thread =
            Thread.ofPlatform().daemon().name("report-sender").unstarted(this::sendLoop);
    private boolean failing;
    private int lastStatus;
    private @Nullable HeldReport held;

    /** The base of the last report that the coordinator accepted, and its name for that. */
    private record HeldReport(NodeReport base, long digest) {}

    public ReportSender(
            CoordinatorClient client, String node, Duration interval, BiConsumer<NodeReport, ReportReply> onReply) {
        this.client = client;
        this.node = node;
        this.interval = interval;
        this.onReply = onReply;
    }

    public void start() {
        thread.start();
    }

    /** Replaces a report that is still waiting: each carries the whole state. */
    public void submit(NodeReport report) {
        newest.clear();
        newest.add(report);
    }

    public void deliver(NodeReport report) throws CoordinatorException {
        NodeReport base = Readings.base(report);
        ReportReply reply = send(report, base);
        held = reply.digest() == null ? null : new HeldReport(base, reply.digest());
        onReply.accept(report, reply);
    }

    private ReportReply send(NodeReport report, NodeReport base) throws CoordinatorException {
        if (held != null && held.base().equals(base) && needsNoAcknowledgement(report)) {
            try {
                return client.sendReadings(node, Json.bytes(Readings.of(report, held.digest())));
            } catch (CoordinatorException failure) {
                // One that is busy or away is spared the whole report. Any other has lost the base, or is older.
                if (failure.isTransient() && failure.status() != HttpURLConnection.HTTP_INTERNAL_ERROR) {
                    throw failure;
                }
                held = null;
            }
        }
        return client.report(node, report);
    }

    private static boolean needsNoAcknowledgement(NodeReport report) {
        return !Readings.hasNews(report)
                && report.topology() == null
                && (report.jobs() == null
                        || report.jobs().stream().allMatch(job -> Placement.RUNNING.equals(job.state())));
    }

    private void sendLoop() {
        try {
            while (true) {
                NodeReport report = newest.take();
                long began = System.nanoTime();
                try {
                    deliver(report);
                    if (failing) {
                        LOG.info("the coordinator answers again.");
                    }
                    failing = false;
                } catch (CoordinatorException failure) {
                    pauseAfter(began, failure.status(), failure.getMessage());
                } catch (RuntimeException failure) {
                    // Such as a token's file that is being replaced.
                    pauseAfter(began, -1, failure instanceof Refusal ? failure.getMessage() : failure.toString());
                }
            }
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        }
    }

    private void pauseAfter(long began, int status, @Nullable String why) throws InterruptedException {
        if (!Thread.currentThread().isInterrupted() && (!failing || status != lastStatus)) {
            LOG.warning("reports are not delivered, and finished jobs are kept until they are: " + why);
        }
        lastStatus = status;
        failing = true;
        // The time that the request took counts toward the pause. A negative duration means no sleep.
        Thread.sleep(pause(interval, ThreadLocalRandom.current()).minusNanos(System.nanoTime() - began));
    }

    /** A request that is lost in a network outage blocks the next one, so it must time out before the node would be silent. */
    public static Duration timeout(Duration interval) {
        return Duration.ofMillis(Math.clamp(2 * interval.toMillis(), MIN_TIMEOUT.toMillis(), MAX_TIMEOUT.toMillis()));
    }

    /**
     * Random, so that nodes that were turned away together don't come back together. It does not grow: what follows is
     * the next sample, so retries add nothing to the usual load.
     */
    public static Duration pause(Duration interval, RandomGenerator random) {
        return Duration.ofNanos((long) (interval.toNanos() * random.nextDouble(0.5)));
    }

    public void stop() {
        thread.interrupt();
    }
}
