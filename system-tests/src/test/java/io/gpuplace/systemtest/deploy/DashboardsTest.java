package io.gpuplace.systemtest.deploy;

import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.systemtest.support.Run;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/** Prometheus's own engine runs the dashboards' queries on series with a past, which a live test has no time to grow. */
class DashboardsTest {
    @Test
    void everyQueryGivesTheRightValue(@TempDir Path folder) throws IOException {
        Map<String, String> queries = queries();
        JsonNode tests = Chart.YAML.readTree(Path.of("src/test/prometheus/dashboards-test.yml"));
        List<JsonNode> cases = tests.findParents("expr");
        assertThat(cases)
                .filteredOn(each -> !each.path("exp_samples").isEmpty())
                .extracting(each -> each.path("expr").asString())
                .hasSameElementsAs(queries.keySet());

        // promtool compares to the last bit.
        for (JsonNode each : cases) {
            ((ObjectNode) each)
                    .put(
                            "expr",
                            "round(%s, 0.001)"
                                    .formatted(queries.get(each.path("expr").asString())));
        }
        Path file = Files.writeString(folder.resolve("tests.yml"), tests.toString());

        new Run("promtool", "test", "rules", file.toString()).succeed();
    }

    private static Map<String, String> queries() throws IOException {
        Map<String, String> queries = new HashMap<>();
        for (String name : List.of("cluster", "job", "node")) {
            String dashboard = Files.readString(Chart.FOLDER.resolve("dashboards/" + name + ".json"))
                    .replace("$__range", "30m")
                    .replace("$__interval", "30s")
                    .replace("$__rate_interval", "4m")
                    .replace("$job_id", "4711.0")
                    .replace("$node", "n1");
            for (JsonNode panel : JsonMapper.shared().readTree(dashboard).required("panels")) {
                for (JsonNode target : panel.required("targets")) {
                    String letter = target.required("refId").asString();
                    queries.put(
                            name + "/" + panel.required("title").asString() + (letter.equals("A") ? "" : "/" + letter),
                            target.required("expr").asString());
                }
            }
        }
        return queries;
    }
}
