package io.gpuplace.coordinator;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * A damaged body is stored or refused, and whatever was stored can be served in every form. GPUPLACE_FUZZ_FACTOR
 * multiplies the rounds, and GPUPLACE_FUZZ_SEED picks others.
 */
class BodiesFuzzTest extends ServiceTest {
    private static final int FACTOR = Integer.parseInt(System.getenv().getOrDefault("GPUPLACE_FUZZ_FACTOR", "1"));
    private static final long SEED = Long.parseLong(System.getenv().getOrDefault("GPUPLACE_FUZZ_SEED", "1"));
    private static final int ROUNDS = 60;

    private static final String FINDING = """
            {"code": "c", "severity": "warning", "message": "m", "node": "@", "gpu": "@-0", "rank": 0,
             "raisedAt": "2026-01-01T00:00:00Z"}""";
    private static final String JOB = """
            {"id": "@", "attempt": 1, "launch": "L", "launcher": "slurm", "user": "ann", "state": "running", "size": 2,
             "startedAt": "2026-01-01T00:00:00Z", "endedAt": null, "simulated": false, "findings": [%s],
             "ranks": [{"rank": 0, "node": "@", "localRank": 0, "cpus": "0-3", "numa": [0], "nics": ["mlx5_0"], "planned": true,
                        "gpus": [{"uuid": "@-0", "index": 0, "pci": "0000:06:00.0", "model": "H200"}], "arraysSeen": 1,
                        "memory": {"usedBytes": 1, "totalBytes": 2, "peakBytes": 1},
                        "seen": {"gpus": [{"uuid": "@-0"}], "cpus": "0", "pod": "p"}}],
             "checks": [{"name": "memory", "passed": false, "message": "m", "figures": {"rate": 1.5},
                         "gpus": [{"uuid": "@-0", "passed": false, "node": "@", "rank": 0, "message": "m"}]}]}""".formatted(FINDING);
    private static final String REPORT = """
            {"bootId": "b", "sequence": 1, "intervalSeconds": 10, "machineId": "m", "agentVersion": "1", "driverVersion": "580",
             "gpus": [{"uuid": "@-0", "index": 0, "pci": "0000:06:00.0", "model": "H200", "health": "healthy",
                       "memory": {"usedBytes": 1, "totalBytes": 2}, "utilizationPercent": 1, "temperatureCelsius": 40,
                       "powerWatts": 1.5, "powerLimitWatts": 700, "throttling": ["thermal"], "ecc": {"corrected": 1, "uncorrected": 0},
                       "remappedRows": {"correctable": 0, "pending": false}, "pcie": {"width": 16}, "nvlinks": {"active": 1, "total": 2}},
                      {"uuid": "@-1", "parent": "@-0"}],
             "jobs": [%s], "findings": [%s], "xids": [{"gpu": "@-0", "code": 79, "at": "2026-01-01T00:00:00Z", "hardware": true}],
             "topology": {"sockets": [{"index": 0, "cores": 4, "cpus": "0-3", "numa": [0]}], "gpus": [{"id": "@-0", "socket": 0}],
                          "links": [{"from": "@-0", "to": "nvswitch", "kind": "nvlink", "gigabytesPerSecond": 25}]}}""".formatted(JOB, FINDING);

    /** One input for each kind of failure, so that a long run shows them all. */
    private final Map<String, String> failures = new TreeMap<>();

    @Test
    @Timeout(value = 1, unit = TimeUnit.HOURS)
    void eachBodyIsStoredOrRefusedAndEachLimitHolds() throws Exception {
        var mutator = new JsonMutator(new Random(SEED));
        int stored = 0;
        for (int round = 0; round < ROUNDS * FACTOR; round++) {
            // Some rounds share a name, so that damaged parts are merged too.
            String name = "n" + round / 3;
            boolean job = round % 2 == 0;
            String path = (job ? "/api/v1/jobs/" : "/api/v1/nodes/") + name;
            stored += tryBody(path, mutator.damage((job ? JOB : REPORT).replace("@", name)), name) ? 1 : 0;
            if (round % 10 == 0) {
                tryBody(
                        "/api/v1/gpus/" + name + "-0/cordon",
                        mutator.damage("{\"reason\": \"r\", \"a\": 1, \"b\": 2, \"c\": 3, \"d\": 4}"),
                        name);
            }
            if (round % ROUNDS == ROUNDS - 1) {
                checkSummaries();
            }
        }

        assertThat(failures).isEmpty();
        assertThat(stored).isBetween(ROUNDS * FACTOR / 5, ROUNDS * FACTOR * 4 / 5);
        checkLimits();
    }

    private boolean tryBody(String path, byte[] body, String name) {
        try {
            Http.Answer answer = http.put(path, body);
            assertThat(answer.status()).as("the status of a PUT").isIn(200, 201, 400, 404, 409, 413);
            if (answer.status() == 400) {
                assertThat(answer.json().path("field").asString(""))
                        .as("the field that is named")
                        .isNotEmpty();
                assertThat(answer.text()).doesNotContain("Exception", "jackson", "io.gpuplace");
            }
            if (answer.status() >= 400) {
                return false;
            }
            for (String read : List.of(
                    "jobs/@",
                    "jobs/@?format=csv",
                    "jobs/@?format=rankfile",
                    "jobs/@/ranks/0",
                    "nodes/@",
                    "gpus/@-0",
                    "gpus/@-0/history")) {
                assertThat(http.get("/api/v1/" + read.replace("@", name)).status())
                        .as(read)
                        .isLessThan(500);
            }
            return true;
        } catch (AssertionError | RuntimeException failure) {
            String kind = String.valueOf(failure.getMessage()).replaceAll("\\d+(?<!500|503)", "N");
            failures.putIfAbsent(kind.substring(0, Math.min(kind.length(), 120)), path + " " + new String(body, UTF_8));
            return false;
        }
    }

    /** Then lets all of it age out, so that a long run's summaries stay small. */
    private void checkSummaries() throws Exception {
        for (String path : List.of("/api/v1/jobs", "/api/v1/nodes", "/api/v1/health")) {
            assertThat(http.get(path).status()).as(path).isEqualTo(200);
        }
        for (String path : List.of("/metrics", "/metrics/gpus")) {
            String text = http.get(path).text();
            assertThat(Commands.run(List.of("promtool", "check", "metrics"), text.getBytes(UTF_8)))
                    .isEmpty();
            // promtool lets a repeated series pass, and Prometheus does not.
            assertThat(text.lines()
                            .filter(line -> !line.startsWith("#"))
                            .map(line ->
                                    line.substring(0, line.lastIndexOf(' ')).replaceAll(",\\w+=\"\"", "")))
                    .doesNotHaveDuplicates();
        }
        pass(Duration.ofMinutes(5));
    }

    private void checkLimits() {
        checkLimit("jobs/a", 1_048_576, "size", size -> "{\"size\": " + size + "}");
        checkLimit("jobs/b", 32, "body", depth -> "{\"size\": 1, \"x\": " + nested(depth - 1) + "}");
        checkLimit(
                "jobs/c",
                1024,
                "ranks[0].gpus",
                gpus -> "{\"size\": 1, \"ranks\": [{\"rank\": 0, \"node\": \"n\", \"localRank\": 0, \"gpus\": "
                        + gpus(gpus) + "}]}");
        String report = "{\"bootId\": \"b\", \"sequence\": 1, \"intervalSeconds\": 10, ";
        checkLimit("nodes/a", 32, "body", depth -> report + "\"x\": " + nested(depth - 1) + "}");
        checkLimit("nodes/b", 1024, "gpus", gpus -> report + "\"gpus\": " + gpus(gpus) + "}");
        assertThat(http.put("/api/v1/jobs/" + "j".repeat(200), "{\"size\": 1}").status())
                .isEqualTo(201);
        assertThat(http.put("/api/v1/jobs/" + "j".repeat(201), "{\"size\": 1}").refusal())
                .isEqualTo("400 id");
    }

    private void checkLimit(String path, int most, String field, IntFunction<String> body) {
        assertThat(http.put("/api/v1/" + path, body.apply(most + 1)).refusal()).isEqualTo("400 " + field);
        assertThat(http.put("/api/v1/" + path, body.apply(most)).status())
                .as(path)
                .isIn(200, 201);
    }

    private static String nested(int depth) {
        return "[".repeat(depth) + "]".repeat(depth);
    }

    private static String gpus(int count) {
        return IntStream.range(0, count)
                .mapToObj(gpu -> "{\"uuid\": \"G" + gpu + "\"}")
                .collect(Collectors.joining(",", "[", "]"));
    }
}
