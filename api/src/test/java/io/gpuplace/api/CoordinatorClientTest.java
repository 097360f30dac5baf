package io.gpuplace.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(60)
class CoordinatorClientTest {
    private record Request(String path, String authorization, Placement body) {}

    private final List<Request> requests = new CopyOnWriteArrayList<>();
    private final Queue<Integer> statuses = new ConcurrentLinkedQueue<>();
    private HttpServer server;

    @BeforeEach
    void start() throws IOException {
        server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", exchange -> {
            requests.add(new Request(
                    exchange.getRequestURI().getRawPath(),
                    exchange.getRequestHeaders().getFirst("Authorization"),
                    Json.read(exchange.getRequestBody(), Placement.class)));
            byte[] reply = "{\"detail\": \"size:\\nis 4\"}".getBytes(StandardCharsets.UTF_8);
            exchange.sendResponseHeaders(statuses.isEmpty() ? 200 : statuses.remove(), reply.length);
            exchange.getResponseBody().write(reply);
            exchange.close();
        });
        server.start();
    }

    @AfterEach
    void stop() {
        server.stop(0);
    }

    @Test
    void encodesTheIdAndSendsTheToken() throws Exception {
        client().token(() -> "abc\r\n").build().putJob(job("a b?é%", 1));

        assertThat(requests)
                .containsExactly(new Request("/api/v1/jobs/a%20b%3F%C3%A9%25", "Bearer abc", job("a b?é%", 1)));
    }

    @Test
    void sendsALargeJobInParts() throws Exception {
        Placement job = job("big", 25_000);

        client().build().putJob(job);

        assertThat(requests).hasSizeGreaterThan(1);
        assertThat(requests.stream()
                        .flatMap(request -> request.body().ranks().stream())
                        .toList())
                .isEqualTo(job.ranks());
    }

    @Test
    void triesAgainOnlyWhatMayPass() {
        statuses.addAll(List.of(503, 409));

        assertThatThrownBy(() -> client().attempts(5).build().putJob(job("j", 1)))
                .hasMessageEndingWith("answered 409: size: is 4");
        assertThat(requests).hasSize(2);
    }

    @Test
    void givesUpOnAServerThatNeitherReadsNorAnswers() throws IOException {
        try (var mute = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            var client = CoordinatorClient.builder(URI.create("http://127.0.0.1:" + mute.getLocalPort()))
                    .timeout(Duration.ofMillis(300))
                    .attempts(1)
                    .build();

            assertThatThrownBy(() -> client.putJob(job("j", 20_000)))
                    .hasMessageEndingWith("did not answer within 300 ms");
        }
    }

    @Test
    void neverQuotesABadToken() {
        assertThatThrownBy(() -> client().token(() -> "hidden\nword").build().putJob(job("j", 1)))
                .isInstanceOf(CoordinatorException.class)
                .hasMessageNotContaining("hidden");
    }

    @ParameterizedTest
    @ValueSource(strings = {"head:8750", "http://head:87500", "http://my_head:port", "http://head?x"})
    void refusesWhatIsNoAddress(String address) {
        assertThatThrownBy(() -> CoordinatorClient.builder(URI.create(address)))
                .hasMessageContaining("http://host:8750");
    }

    @ParameterizedTest
    @ValueSource(strings = {"http://ann:hidden@head", "http://ann:hidden@my_head:1", "ann:hidden@head:1"})
    void neverQuotesAPassword(String address) {
        assertThatThrownBy(() -> CoordinatorClient.builder(URI.create(address)))
                .hasMessageContaining("no password")
                .hasMessageNotContaining("hidden");
    }

    @ParameterizedTest
    @ValueSource(strings = {"http://[::1]", "http://[::1]:65535/a", "https://my_head:8750", "http://head:"})
    void takesAnyHostAndPort(String address) {
        assertThat(CoordinatorClient.builder(URI.create(address))).isNotNull();
    }

    @ParameterizedTest
    @ValueSource(strings = {"null", "<html>", "[]", "{\"status\": "})
    void anAnswerOfSomethingElseIsRefused(String text) {
        server.createContext("/api/v1/health", exchange -> {
            exchange.sendResponseHeaders(200, text.length());
            exchange.getResponseBody().write(text.getBytes(StandardCharsets.UTF_8));
            exchange.close();
        });

        assertThatThrownBy(() -> client().attempts(1).build().health()).hasMessageEndingWith("is not gpuplace's");
    }

    private CoordinatorClient.Builder client() {
        return CoordinatorClient.builder(
                URI.create("http://127.0.0.1:" + server.getAddress().getPort() + "/"));
    }

    private static Placement job(String id, int size) {
        return Placement.builder(size)
                .id(id)
                .ranks(IntStream.range(0, size)
                        .mapToObj(rank -> Rank.builder(rank, "n" + rank / 8, rank % 8)
                                .gpus(List.of(GpuRef.of("GPU-" + rank)))
                                .build())
                        .toList())
                .build();
    }
}
