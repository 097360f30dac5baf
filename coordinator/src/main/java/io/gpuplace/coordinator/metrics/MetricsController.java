package io.gpuplace.coordinator.metrics;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.gpuplace.api.Json;
import io.gpuplace.api.Placement;
import io.gpuplace.api.Rank;
import io.gpuplace.coordinator.health.ClusterHealthService;
import io.gpuplace.coordinator.http.RequestMemory;
import io.gpuplace.coordinator.http.Validate;
import io.gpuplace.coordinator.job.JobRepository;
import io.gpuplace.coordinator.job.RankRepository;
import io.gpuplace.coordinator.job.StoredJob;
import io.gpuplace.coordinator.node.NodeRegistry;
import io.gpuplace.coordinator.security.NoJobDetails;
import io.gpuplace.coordinator.security.Viewer;
import io.gpuplace.coordinator.store.ChangeFeed;
import io.gpuplace.coordinator.store.DatabaseException;
import io.gpuplace.coordinator.store.DatabaseStatus;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.dao.DataAccessException;
import org.springframework.http.HttpHeaders;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.filter.ShallowEtagHeaderFilter;

/** Both routes answer from memory while the database is away, when they are needed most. */
@RestController
final class MetricsController {
    private static final Logger LOG = LoggerFactory.getLogger(MetricsController.class);
    private static final String TEXT_FORMAT = "text/plain;version=0.0.4;charset=utf-8";
    private static final int MAX_SHARDS = 4096;

    private final PrometheusMeterRegistry meters;
    private final ClusterHealthService clusterHealth;
    private final DatabaseStatus databaseStatus;
    private final NodeRegistry registry;
    private final JobRepository jobs;
    private final RankRepository ranks;
    private final ChangeFeed feed;

    MetricsController(
            PrometheusMeterRegistry meters,
            ClusterHealthService clusterHealth,
            DatabaseStatus databaseStatus,
            NodeRegistry registry,
            JobRepository jobs,
            RankRepository ranks,
            ChangeFeed feed) {
        this.meters = meters;
        this.clusterHealth = clusterHealth;
        this.databaseStatus = databaseStatus;
        this.registry = registry;
        this.jobs = jobs;
        this.ranks = ranks;
        this.feed = feed;
    }

    @NoJobDetails
    @GetMapping("/metrics")
    ResponseEntity<String> cluster() {
        tryRefresh();
        var totals = new ClusterGauges(clusterHealth.totals());
        try {
            if (databaseStatus.isUp()) {
                totals.addJobs(Placement.RUNNING, jobs.count(Placement.RUNNING));
                totals.addJobs(Placement.LOST, jobs.count(Placement.LOST));
            }
        } catch (DataAccessException e) {
            LOG.debug("Scraped without the counts of jobs", e);
        }
        return ResponseEntity.ok()
                .header(HttpHeaders.CONTENT_TYPE, TEXT_FORMAT)
                .body(totals.scrape() + meters.scrape());
    }

    /** Streamed, since a large cluster has a million series. */
    @GetMapping("/metrics/gpus")
    void gpus(
            @RequestParam(defaultValue = "0") int shard,
            @RequestParam(defaultValue = "1") int shards,
            Viewer viewer,
            RequestMemory memory,
            HttpServletRequest request,
            HttpServletResponse response)
            throws IOException {
        Validate.between("shards", shards, 1, MAX_SHARDS);
        Validate.between("shard", shard, 0, shards - 1L);
        Predicate<String> inShard =
                node -> Math.floorMod((node.hashCode() * 0x9E3779B97F4A7C15L) >> 32, shards) == shard;
        boolean withDatabase = tryRefresh();
        var scrape = new GpuScrape(
                registry.all()
                        .filter(node -> inShard.test(node.name()))
                        .map(registry::healthOf)
                        .toList(),
                viewer,
                memory);
        for (StoredJob job : withDatabase ? jobs.findUnwatched() : List.<StoredJob>of()) {
            Set<String> nodes = jobs.unwatchedNodes(job);
            for (RankRepository.Row row : ranks.all(job)) {
                if (!row.ended() && nodes.contains(row.node()) && inShard.test(row.node())) {
                    scrape.addUnwatched(job, Json.read(row.json(), Rank.class));
                }
            }
        }
        ShallowEtagHeaderFilter.disableContentCaching(request);
        response.setContentType(TEXT_FORMAT);
        OutputStream out = ParallelGzip.ifAccepted(request, response);
        scrape.writeTo(out);
        out.close();
    }

    @CanIgnoreReturnValue
    private boolean tryRefresh() {
        try {
            feed.refresh();
            return true;
        } catch (DatabaseException e) {
            LOG.debug("Scraped without the database", e);
            return false;
        }
    }
}
