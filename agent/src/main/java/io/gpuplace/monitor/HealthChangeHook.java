package io.gpuplace.monitor;

import io.gpuplace.api.Finding;
import io.gpuplace.base.Refusal;
import io.gpuplace.plan.GpuRestriction;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Runs the site's program whenever the reasons to keep jobs off the node change, so that a scheduler hears of it at once. */
final class HealthChangeHook {
    private static final Logger LOG = Logger.getLogger(HealthChangeHook.class.getName());
    private static final Duration TIMEOUT = Duration.ofMinutes(1);

    private final Path program;
    /** One run at a time, and at most one more waiting, since each looks at the node afresh. */
    private final Executor runner = new ThreadPoolExecutor(
            0,
            1,
            1,
            TimeUnit.SECONDS,
            new ArrayBlockingQueue<>(1),
            Thread.ofPlatform().daemon().name("health-hook").factory(),
            new ThreadPoolExecutor.DiscardPolicy());

    private @Nullable List<String> last;

    HealthChangeHook(Path program) {
        this.program = program;
    }

    /** The first call always runs it: a node may have been repaired while the agent was away. */
    void update(List<GpuRestriction> restrictions, List<Finding> findings) {
        List<String> reasons = Stream.concat(
                        restrictions.stream()
                                .filter(restriction -> restriction.kind().isOutOfService())
                                .map(GpuRestriction::toString),
                        findings.stream()
                                .filter(finding -> finding.severity().equals(Finding.CRITICAL))
                                .map(Finding::message))
                .toList();
        if (!reasons.equals(last)) {
            last = reasons;
            runner.execute(this::run);
        }
    }

    private void run() {
        try {
            // Standard output may be carrying reports.
            Process process = new ProcessBuilder(program.toString())
                    .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                    .redirectError(ProcessBuilder.Redirect.INHERIT)
                    .start();
            process.getOutputStream().close();
            if (!process.waitFor(TIMEOUT)) {
                process.destroyForcibly();
                LOG.warning("warning: " + program + " was ended after a minute.");
            } else if (process.exitValue() != 0) {
                LOG.warning("warning: " + program + " exited with " + process.exitValue() + ".");
            }
        } catch (IOException failure) {
            LOG.warning("warning: can't run " + program + ": " + Refusal.reason(failure) + ".");
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        }
    }
}
