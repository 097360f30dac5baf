package io.gpuplace.coordinator.page;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Expiry;
import io.gpuplace.api.PartUsage;
import io.gpuplace.api.Placement;
import io.gpuplace.api.Usage;
import io.gpuplace.coordinator.http.RequestMemory;
import io.gpuplace.coordinator.http.Validate;
import io.gpuplace.coordinator.job.JobCache;
import io.gpuplace.coordinator.job.StoredJob;
import io.gpuplace.coordinator.job.UsageRepository;
import io.gpuplace.coordinator.security.Viewer;
import io.gpuplace.coordinator.store.ChangeListener;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.StreamSupport;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** A step's {@link HeatMap}. Making one reads every rank's timeline, so a large step's is shared among its readers. */
@RestController
final class HeatMapController implements ChangeListener {
    private static final Duration KEPT_PER_RANK = Duration.ofMillis(1);
    private static final int MAX_KEPT = 32;

    private final JobCache jobs;
    private final UsageRepository summaries;
    private final InstantSource clock;
    private final Cache<Key, HeatMap> maps = Caffeine.newBuilder()
            .maximumSize(MAX_KEPT)
            .expireAfter(Expiry.creating((Key key, HeatMap map) -> KEPT_PER_RANK.multipliedBy(map.measuredRanks())))
            .executor(Runnable::run)
            .build();

    private record Key(long step, String state, String metric) {}

    HeatMapController(JobCache jobs, UsageRepository summaries, InstantSource clock) {
        this.jobs = jobs;
        this.summaries = summaries;
        this.clock = clock;
    }

    @Override
    public void reset() {
        maps.invalidateAll();
    }

    @GetMapping("/api/page/heat-map")
    HeatMap get(
            @RequestParam(defaultValue = "") String id,
            @RequestParam @Nullable Integer attempt,
            @RequestParam(defaultValue = "utilization") String metric,
            Viewer viewer,
            RequestMemory memory) {
        Validate.oneOf("metric", metric, List.of("utilization", "memory"));
        StoredJob step = jobs.job(viewer, id, attempt);
        return maps.get(new Key(step.pk(), step.state(), metric), _ -> {
            memory.reserve((long) HeatMap.BYTES_PER_RANK * step.size());
            return build(step, metric);
        });
    }

    private HeatMap build(StoredJob step, String metric) {
        var map = new HeatMap.Builder(
                step.startedAt(),
                endOf(step),
                step.size(),
                metric.equals("memory") ? Usage.Timeline::memoryPercent : Usage.Timeline::utilizationPercent);
        for (UsageRepository.OfNode part : summaries.ofStep(step)) {
            for (PartUsage.OfRank rank : part.usage().ranks()) {
                Usage.Timeline timeline = rank.usage().timeline();
                if (timeline != null) {
                    map.add(rank.rank(), part.node(), timeline, part.usage().until());
                }
            }
        }
        return map.build();
    }

    /** A step that was lost last week ends with its last sample, or its map would be one week of nothing. */
    private Instant endOf(StoredJob step) {
        if (!step.state().equals(Placement.LOST)) {
            return Objects.requireNonNullElseGet(step.summary().endedAt(), clock::instant);
        }
        return StreamSupport.stream(summaries.ofStep(step).spliterator(), false)
                .map(part -> part.usage().until())
                .max(Comparator.naturalOrder())
                .orElse(step.startedAt());
    }
}
