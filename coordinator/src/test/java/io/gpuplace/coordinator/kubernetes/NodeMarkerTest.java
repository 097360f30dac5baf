package io.gpuplace.coordinator.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.gpuplace.api.internal.ServiceAccount;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.time.InstantSource;
import java.util.Base64;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** What the system tests' real API server can't be made to do. This one keeps only taints, of the nodes n0 and on. */
class NodeMarkerTest {
    private final Map<String, JsonNode> specs = new ConcurrentHashMap<>();
    private final Map<String, Integer> refusals = new ConcurrentHashMap<>();
    private HttpServer server;
    private ServiceAccount account;
    private NodeMarker marker;

    @BeforeEach
    void start(@TempDir Path folder) throws Exception {
        server = HttpServer.create(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0), 0);
        server.createContext("/api/v1/", this::answer);
        server.start();

        // The server has no TLS, so any certificate will do.
        TrustManagerFactory trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        trust.init((KeyStore) null);
        byte[] certificate = ((X509TrustManager) trust.getTrustManagers()[0]).getAcceptedIssuers()[0].getEncoded();
        Files.writeString(
                folder.resolve("ca.crt"),
                "-----BEGIN CERTIFICATE-----\n" + Base64.getMimeEncoder().encodeToString(certificate)
                        + "\n-----END CERTIFICATE-----\n");
        Files.writeString(folder.resolve("token"), "token");
        account = new ServiceAccount(
                URI.create("http://127.0.0.1:" + server.getAddress().getPort()), folder);
        startMarker(true, 100);
    }

    private void startMarker(boolean taints, int percent) throws IOException {
        marker = new NodeMarker(
                null,
                new NodeMarking(account, taints, percent),
                InstantSource.system(),
                new AtomicLong()::incrementAndGet);
    }

    @AfterEach
    void stop() {
        server.stop(0);
    }

    private void answer(HttpExchange exchange) throws IOException {
        try (exchange) {
            String path = exchange.getRequestURI().getPath().replace("/api/v1/nodes/", "");
            JsonNode change = JsonMapper.shared().readTree(exchange.getRequestBody());
            int status = refusals.getOrDefault(path, 200);
            if (status == 200 && change.has("spec")) {
                specs.put(path, change.get("spec"));
            }
            exchange.getResponseHeaders().set("Content-Type", "application/json");
            exchange.getResponseHeaders().set("Connection", "close");
            exchange.sendResponseHeaders(status, 0);
            exchange.getResponseBody().write(("{\"spec\": " + specs.get(path) + "}").getBytes(StandardCharsets.UTF_8));
        }
    }

    /** Takes a letter for each node: Unhealthy, Cordoned, Healthy or Removed. Returns an x for each that is tainted. */
    private String round(String nodes) {
        SortedMap<String, NodeMark> marks = new TreeMap<>();
        for (int i = 0; i < nodes.length(); i++) {
            char node = nodes.charAt(i);
            NodeMark.Reason reason = Map.of('U', NodeMark.Reason.UNHEALTHY, 'C', NodeMark.Reason.CORDONED)
                    .getOrDefault(node, NodeMark.Reason.HEALTHY);
            if (node != 'R') {
                marks.put("n" + i, new NodeMark(reason, reason.title, node != 'H', node == 'C'));
            }
        }
        marker.update(marks);

        StringBuilder tainted = new StringBuilder();
        for (int i = 0; i < nodes.length(); i++) {
            tainted.append(String.valueOf(specs.get("n" + i)).contains("NoSchedule") ? 'x' : '-');
        }
        return tainted.toString();
    }

    @ParameterizedTest
    @CsvSource({
        "U, true, 25, x",
        "HUHUHUHU, true, 25, -x-x----",
        "CCCUUUUC, true, 25, xxxxx--x",
        "UUUU, true, 100, xxxx",
        "UC, false, 100, --"
    })
    void onlySoManyNodesAreTaintedForFaults(String nodes, boolean taints, int percent, String expected)
            throws IOException {
        startMarker(taints, percent);

        assertThat(round(nodes)).isEqualTo(expected);
    }

    @Test
    void nodesThatKubernetesLacksNeitherTakeRoomNorMakeAny() throws IOException {
        startMarker(true, 50);
        refusals.putAll(Map.of("n0", 404, "n1", 404, "n2", 404, "n3", 404));
        round("UHHHUUUU");

        assertThat(round("UHHHUUUU")).isEqualTo("----xx--");
    }

    @ParameterizedTest
    @ValueSource(ints = {409, 500})
    void aTaintWhoseConditionFailedGoesWhenTheNodeIsAsItWas(int status) {
        round("H");
        refusals.put("n0/status", status);
        assertThat(round("U")).isEqualTo("x");
        refusals.clear();

        assertThat(round("H")).isEqualTo("-");
    }

    @Test
    void nodesThatAlwaysFailHoldUpNoOther() {
        round("HHHU");
        refusals.putAll(Map.of("n0", 403, "n1", 403, "n2", 500));
        for (int i = 0; i < 3; i++) {
            round("UUUH");
        }
        assertThat(round("UUUH")).isEqualTo("----");

        refusals.remove("n2");
        round("UUUH");
        round("UUUH");
        assertThat(round("UUUH")).isEqualTo("--x-");
    }

    @Test
    void aRemovedNodeLosesItsTaintOnceTheServerAnswers() {
        round("U");
        refusals.put("n0", 503);
        assertThat(round("R")).isEqualTo("x");
        refusals.clear();

        assertThat(round("R")).isEqualTo("-");
    }
}
