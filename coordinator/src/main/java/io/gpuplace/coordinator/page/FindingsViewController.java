package io.gpuplace.coordinator.page;

import io.gpuplace.api.Health;
import io.gpuplace.coordinator.health.ClusterHealthService;
import io.gpuplace.coordinator.security.Viewer;
import io.gpuplace.coordinator.store.ChangeFeed;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** The cluster's open findings for the page. They are filtered and counted before they are cut. */
@RestController
final class FindingsViewController {
    private final ClusterHealthService clusterHealth;
    private final ChangeFeed feed;

    record FindingsView(String status, Health.Nodes nodes, FindingPage findings) {}

    FindingsViewController(ClusterHealthService clusterHealth, ChangeFeed feed) {
        this.clusterHealth = clusterHealth;
        this.feed = feed;
    }

    @GetMapping("/api/page/findings")
    FindingsView get(
            @RequestParam @Nullable String severity,
            @RequestParam @Nullable String code,
            @RequestParam @Nullable String text,
            @RequestParam(defaultValue = "0") int from,
            @RequestParam(defaultValue = "100") int limit,
            Viewer viewer) {
        var page = new FindingPage.Builder(new FindingFilter(severity, code, text, from, limit));
        feed.refresh();
        Health health = clusterHealth.health(clusterHealth.totals(), Integer.MAX_VALUE);
        // Before the filter, which must not match what the viewer may not read.
        viewer.findings(health.findings()).forEach(page::add);
        return new FindingsView(health.status(), health.nodes(), page.build());
    }
}
