package io.gpuplace.coordinator.metrics;

import io.gpuplace.coordinator.http.MemoryBudget;
import io.gpuplace.coordinator.http.Replies;
import io.gpuplace.coordinator.http.Require;
import io.gpuplace.coordinator.job.JobReader;
import io.gpuplace.coordinator.mark.Marks;
import io.gpuplace.coordinator.node.Assessment;
import io.gpuplace.coordinator.node.Fleet;
import io.gpuplace.coordinator.store.Replica;
import io.gpuplace.coordinator.store.StoreException;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** {@code /metrics}. Both routes answer from memory while the database is away, when they are needed most. */
@RestController
final class MetricsRoutes {
    private static final Logger LOG = LoggerFactory.getLogger(MetricsRoutes.class);
    private static final String TEXT_FORMAT = "text/plain;version=0.0.4;charset=utf-8";
    private static final int MOST_SHARDS = 4096;
    private static final int BYTES_PER_LINE = 300;

    private final PrometheusMeterRegistry registry;
    private final ClusterGauges totals;
    private final Fleet fleet;
    private final Marks marks;
    private final JobReader jobs;
    private final Replica replica;
    private final MemoryBudget budget;

    MetricsRoutes(
            PrometheusMeterRegistry registry,
            ClusterGauges totals,
            Fleet fleet,
            Marks marks,
            JobReader jobs,
            Replica replica,
            MemoryBudget budget) {
        this.registry = registry;
        this.totals = totals;
        this.fleet = fleet;
        this.marks = marks;
        this.jobs = jobs;
        this.replica = replica;
        this.budget = budget;
    }

    @GetMapping("/metrics")
    void cluster(HttpServletRequest request, HttpServletResponse response) throws IOException {
        refreshed();
        String text;
        // An update takes the series away for a moment.
        synchronized (totals) {
            totals.update();
            text = registry.scrape();
        }
        Replies.bytes(request, response, TEXT_FORMAT, Exposition.bytes(text));
    }

    @GetMapping("/metrics/gpus")
    void gpus(
            @RequestParam(defaultValue = "0") int shard,
            @RequestParam(defaultValue = "1") int shards,
            HttpServletRequest request,
            HttpServletResponse response)
            throws IOException {
        Require.between("shards", shards, 1, MOST_SHARDS);
        Require.between("shard", shard, 0, shards - 1L);
        boolean withDatabase = refreshed();
        Predicate<String> inShard =
                node -> Math.floorMod((node.hashCode() * 0x9E3779B97F4A7C15L) >> 32, shards) == shard;
        List<Assessment> nodes = fleet.after("")
                .filter(node -> inShard.test(node.name()))
                .map(node -> new Assessment(node, marks))
                .toList();
        long[] lines = {
            nodes.stream()
                    .map(node -> node.node().layout())
                    .mapToLong(layout -> layout.gpus().size() + layout.ranks().size())
                    .sum()
        };
        try (MemoryBudget.Share share = budget.take(BYTES_PER_LINE * lines[0])) {
            Replies.stream(request, response, TEXT_FORMAT, out -> {
                var series = new GpuSeries(nodes, out);
                if (withDatabase) {
                    jobs.eachUnwatched(running -> {
                        if (inShard.test(running.rank().node())) {
                            // These lines also hold their own text, which a node's share with its layout.
                            lines[0] += 1 + running.rank().gpus().size();
                            share.growTo(BYTES_PER_LINE * lines[0]);
                            series.add(running);
                        }
                    });
                }
                try {
                    series.write();
                } catch (UncheckedIOException e) {
                    throw e.getCause();
                }
            });
        }
    }

    private boolean refreshed() {
        try {
            replica.refresh();
            return true;
        } catch (StoreException e) {
            LOG.debug("Scraped without the database", e);
            return false;
        }
    }
}
