package io.gpuplace.coordinator;

import static io.gpuplace.coordinator.Samples.job;
import static io.gpuplace.coordinator.Samples.rank;
import static io.gpuplace.coordinator.Samples.report;
import static io.gpuplace.coordinator.Samples.used;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.gpuplace.api.Allocation;
import io.gpuplace.api.AllocationRef;
import io.gpuplace.api.CheckResult;
import io.gpuplace.api.Event;
import io.gpuplace.api.Finding;
import io.gpuplace.api.Gpu;
import io.gpuplace.api.Health;
import io.gpuplace.api.JobSummary;
import io.gpuplace.api.Node;
import io.gpuplace.api.Placement;
import io.gpuplace.api.ReportReply;
import io.gpuplace.api.Tokens;
import io.gpuplace.coordinator.node.NodeFailureDetector;
import io.gpuplace.coordinator.security.AccessSettings;
import io.gpuplace.coordinator.security.NoJobDetails;
import io.gpuplace.coordinator.security.Viewer;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.web.bind.annotation.RequestMethod;
import org.springframework.web.servlet.mvc.method.RequestMappingInfo;
import org.springframework.web.servlet.mvc.method.annotation.RequestMappingHandlerMapping;

/** Ann reads a cluster that she shares with a user whose every name and id has {@link #HIDDEN} in it. */
@ParameterizedClass
@EnumSource(Storage.class)
@Timeout(120)
class PrivateJobsTest {
    private static final String SECRET = "the secret of the private cluster";
    private static final String HIDDEN = "7777";
    private static final String OTHER = "bob7777";
    private static final String EVENTS = "/api/v1/events";
    private static final String[] ANN = bearer("read", "ann");
    private static final String[] ADMIN = bearer("admin", "root");

    /** What the walk puts in for a path's variable or a parameter with that name. */
    private static final Map<String, List<String>> VALUES = Map.ofEntries(
            Map.entry(
                    "id",
                    List.of("77770", "77770.0", "77771_1", "77771_1.0", "old7777", "map7777", "same", "10", "10.0")),
            Map.entry("user", List.of(OTHER, "ann")),
            Map.entry("account", List.of("account7777")),
            Map.entry("name", List.of("n1", "n2")),
            Map.entry("node", List.of("n1", "n2")),
            Map.entry("uuid", List.of("n1-0", "n1-1", "n2-0", "n3-0")),
            Map.entry("model", List.of("H200")),
            Map.entry("except", List.of("n1-0")),
            Map.entry("rank", List.of("0")),
            Map.entry("step", List.of("true")),
            Map.entry("attempt", List.of("1", "2")),
            Map.entry("state", List.of("running", "finished", "lost")),
            Map.entry("format", List.of("csv", "hostfile")),
            Map.entry("by", List.of("user", "account", "job", "node", "gpu", "code")),
            Map.entry("text", List.of("7", "77770", "b", "old", "n", "1")));

    private static Coordinator coordinator;
    private static Http http;

    @Parameter
    Storage storage;

    @BeforeParameterizedClassInvocation
    static void start(Storage storage, @TempDir Path folder) {
        var clock = new TestClock();
        var access = AccessSettings.of(Map.of("GPUPLACE_SECRET", SECRET), false).withPrivateJobs();
        coordinator = ServiceTest.start(storage.fresh(folder), clock, null, access);
        http = new Http(coordinator.address());

        put(job("same", 1, Placement.FINISHED, rank(0, "n1", 0)).launch("first"));
        send("n2", others("lost7777", Placement.RUNNING, "n2", 0));
        clock.advance(Duration.ofMinutes(1));
        put(others("same", Placement.FINISHED, "n1", 1).launcher("launcher7777"));
        var failed = new CheckResult.Verdict("n1-1", false, "n1", 0, null);
        put(others("old7777", Placement.FINISHED, "n1", 1)
                .checks(List.of(new CheckResult("memory", false, null, List.of(failed), Map.of()))));
        put(others("map7777", Placement.RUNNING, "n3", 0));
        put(job("nobody7777", 1, Placement.FINISHED, rank(0, "n1", 0)).user(null));
        send(
                "n1",
                others("77770.0", Placement.RUNNING, "n1", 0)
                        .allocation(
                                new AllocationRef("slurm", "77770", "77771_1", null, null, "name7777", "account7777")),
                job("10.0", 1, Placement.RUNNING, rank(0, "n1", 0).memory(used(5)))
                        .findings(List.of(
                                onGpu(
                                        "gpu-shared",
                                        "GPU 0 is shared by rank 0, rank 0 of job '77770.0'. No other is free.",
                                        "n1-0"),
                                onGpu("gpu-busy", "GPU 0 is held by job 77770.0 of " + OTHER + ".", "n1-0"))));
        coordinator.bean(NodeFailureDetector.class).detectSilentNodes();
        for (String id : List.of("10.0", "77770.0", "map7777")) {
            assertThat(http.put("/api/v1/jobs/" + id + "/inspection", "", ADMIN).status())
                    .isEqualTo(200);
        }
    }

    @AfterParameterizedClassInvocation
    static void stop() {
        coordinator.close();
    }

    @Test
    void noRouteTellsOfAnotherUsersJob() {
        RouteWalk.reads(coordinator).forEach((path, handler) -> {
            boolean takesViewer =
                    List.of(handler.getMethod().getParameterTypes()).contains(Viewer.class);
            assertThat(takesViewer || handler.hasMethodAnnotation(NoJobDetails.class))
                    .as("%s takes a Viewer, or is marked @NoJobDetails", path)
                    .isTrue();
            // A stream never ends, and this coordinator takes no logins.
            if (path.equals(EVENTS) || path.equals("/api/v1/login")) {
                return;
            }
            List<String> requests = RouteWalk.requests(path, handler, VALUES);
            assertThat(requests)
                    .as("%s has something to hide in this scene; if not, add what it needs", path)
                    .anyMatch(request -> {
                        Http.Answer all = http.get(request, ADMIN);
                        return all.status() == 200 && (!takesViewer || (request + all.text()).contains(HIDDEN));
                    });
            for (String request : requests) {
                Http.Answer answer = http.get(request, ANN);
                if (answer.status() >= 400) {
                    // A refusal may repeat what was asked, and must be the same as for what does not exist.
                    assertThat(answer.text().replace(HIDDEN, "8888"))
                            .as(request)
                            .isEqualTo(http.get(request.replace(HIDDEN, "8888"), ANN)
                                    .text());
                } else {
                    assertThat(request.split("\\?", -1)[0]).doesNotContain(HIDDEN);
                    // A metric's value can have any digits.
                    assertThat(answer.text().replaceAll("(?m) [\\d.E+-]+$", ""))
                            .as(request)
                            .doesNotContain(HIDDEN);
                }
            }
        });
    }

    @Test
    void anAdministratorAndAMonitorSeeAll() {
        for (String path : List.of(
                "/api/v1/jobs",
                "/api/v1/allocations/77771_1",
                "/api/v1/health",
                "/api/v1/nodes/n1",
                "/api/v1/gpus/n2-0",
                "/api/v1/gpus/n3-0",
                "/api/v1/gpus/n1-1/history",
                "/api/v1/jobs/10.0/faults",
                "/api/page/cluster",
                "/api/page/findings",
                "/api/page/search?text=7",
                "/metrics/gpus")) {
            assertThat(http.get(path, ADMIN).text()).as(path).contains(HIDDEN);
            assertThat(http.get(path, bearer("read", null)).text()).as(path).contains(HIDDEN);
            assertThat(http.get(path, bearer("job", "ann")).text())
                    .isEqualTo(http.get(path, ANN).text());
        }
        assertThat(http.get("/api/v1/jobs", bearer("job", null)).status()).isEqualTo(403);
    }

    @Test
    void aUserSeesTheirOwnJobsAndTheHardware() {
        assertThat(http.get("/api/v1/jobs", ANN).json().findValuesAsString("id"))
                .containsExactly("10.0", "same");
        assertThat(http.get("/api/v1/jobs/11", ANN).text()).contains("the user ann has no job 11");
        assertThat(http.get("/api/v1/jobs/10.0/ranks/0", ANN).status()).isEqualTo(200);
        assertThat(http.get("/api/v1/jobs/10.0", ANN).as(Placement.class).findings())
                .extracting(Finding::message)
                .contains("GPU 0 is shared by rank 0, rank 0 of another job. No other is free.");
        assertThat(http.get("/api/page/search?text=1", ANN).text()).contains("\"10\"");
        assertThat(http.get("/metrics/gpus", ANN).text()).contains("job_id=\"10.0\"");
        assertThat(http.get("/api/v1/nodes/n1", ANN).as(Node.class).jobs())
                .extracting(Placement::id)
                .containsExactly("10.0");
        assertThat(http.get("/api/v1/gpus/n1-0", ANN).as(Gpu.class).ranks()).hasSize(1);
        for (String path : List.of("/api/v1/nodes/n1", "/api/v1/gpus/n1-0", "/api/v1/gpus/n3-0", "/api/v1/faults")) {
            assertThat(http.get(path, ANN).json().path("privateJobs").asBoolean())
                    .isTrue();
            assertThat(http.get(path, ADMIN).json().has("privateJobs")).isFalse();
        }

        Health health = http.get("/api/v1/health", ANN).as(Health.class);
        assertThat(health.gpus())
                .isEqualTo(http.get("/api/v1/health", ADMIN).as(Health.class).gpus());
        assertThat(health.findings()).extracting(Finding::message).contains("It is hot.");
    }

    @Test
    void anIdThatAnotherUserTookOverStillLeadsToOnesOwnJob() {
        assertThat(http.get("/api/v1/jobs/same", ADMIN).as(Placement.class).user())
                .isEqualTo(OTHER);
        assertThat(http.get("/api/v1/jobs/same", ANN).as(Placement.class).user())
                .isEqualTo("ann");
        assertThat(http.get("/api/v1/allocations/same", ANN)
                        .as(Allocation.class)
                        .summary()
                        .user())
                .isEqualTo("ann");
        long serial = http.get("/api/v1/allocations/same", ADMIN)
                .as(Allocation.class)
                .summary()
                .serial();
        assertThat(http.get("/api/v1/allocations/same?serial=" + serial, ANN).status())
                .isEqualTo(404);
        assertThat(http.get("/api/page/job?id=same&serial=" + serial, ANN).status())
                .isEqualTo(404);
    }

    @Test
    void eventsTellOnlyOfOnesOwnJobs() throws Exception {
        var request = HttpRequest.newBuilder(URI.create(http.address() + EVENTS))
                .headers(ANN)
                .header("Last-Event-ID", "0");
        try (Stream<String> lines = Http.CLIENT
                .send(request.build(), HttpResponse.BodyHandlers.ofLines())
                .body()) {
            put(others("live7777", Placement.FINISHED, "n1", 1));
            http.put("/api/v1/gpus/n1-1/cordon", "", ADMIN);

            assertThat(EventsTest.events(lines)
                            .takeWhile(event -> !event.change().equals("cordoned"))
                            .filter(event -> event.kind().equals(Event.JOB)))
                    .extracting(Event::subject, Event::change)
                    .containsExactly(tuple("same", "finished"), tuple("10.0", "running"));
        }
    }

    @Test
    void aRouteThatForgetsItsViewerIsClosedToUsers() throws Exception {
        var routes = coordinator.bean(RequestMappingHandlerMapping.class);
        var mapping = RequestMappingInfo.paths("/forgetful")
                .methods(RequestMethod.GET)
                .options(routes.getBuilderConfiguration())
                .build();
        routes.registerMapping(mapping, new Object(), Object.class.getMethod("toString"));
        try {
            assertThat(http.get("/forgetful", ANN).text()).contains("this route would show everyone's");
        } finally {
            routes.unregisterMapping(mapping);
        }
    }

    private static Placement.Builder others(String id, String state, String node, int gpu) {
        return job(id, 1, state, rank(0, node, gpu).memory(used(9)))
                .user(OTHER)
                .launch("launch7777")
                .findings(List.of(onGpu("gpu-idle", "Held by " + OTHER + ".", node + "-" + gpu)));
    }

    private static Finding onGpu(String code, String message, String gpu) {
        return Finding.warning(code, message).onGpu(gpu);
    }

    private static void put(Placement.Builder job) {
        http.put("/api/v1/jobs/" + job.build().id(), job.build(), ADMIN).as(JobSummary.class);
    }

    private static void send(String node, Placement.Builder... jobs) {
        List<Finding> findings = List.of(
                onGpu("leftover-memory", "Held by pid 1 (job 'old7777').", node + "-0"),
                onGpu("thermal-slowdown", "It is hot.", node + "-0"),
                Finding.info("code-of-a-later-agent", "Ask " + OTHER + "."));
        var reply = http.put(
                "/api/v1/nodes/" + node,
                report(node, 1, jobs).findings(findings).build(),
                ADMIN);
        assertThat(reply.as(ReportReply.class).refused()).isEmpty();
    }

    private static String[] bearer(String role, String name) {
        return new String[] {"Authorization", "Bearer " + Tokens.sign(SECRET, role, name, null)};
    }
}
