package io.gpuplace.systemtest.deploy;

import static io.gpuplace.systemtest.support.StandIn.uuid;
import static io.gpuplace.systemtest.support.Tree.GPUPLACE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import io.gpuplace.systemtest.support.Coordinator;
import io.gpuplace.systemtest.support.Eventually;
import io.gpuplace.systemtest.support.Run;
import io.gpuplace.systemtest.support.StandIn;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.json.JsonMapper;

/** One Xid, from the stand-in through an agent, a coordinator, Prometheus and Alertmanager to chat and mail on loopback. */
class AlertDeliveryTest {
    private static final Pattern ADDRESS = Pattern.compile("Listening on\".* address=(\\S+)");

    private final List<String> posts = new CopyOnWriteArrayList<>();
    private final List<String> mail = new CopyOnWriteArrayList<>();

    @TempDir
    Path folder;

    @Test
    void anAlertNamesTheCauseTheNodeTheGpuAndTheJobThatItKilled() throws IOException {
        StandIn node = new StandIn(folder.resolve("n1"), "", "");
        HttpServer chat = webhook();
        try (ServerSocket smtp = mailServer();
                Run.Running alertmanager = alertmanager(chat.getAddress().getPort(), smtp.getLocalPort());
                Coordinator coordinator = new Coordinator(folder.resolve("data"));
                Prometheus prometheus = new Prometheus(configure(coordinator, addressOf(alertmanager)));
                Run.Running job = new Run("bash", "-c", "exec sleep 600 9>>\"$STANDIN_DIR/nvidiactl\"")
                        .with(node.environment())
                        .with("GPUPLACE_JOB_ID", "train")
                        .start();
                Run.Running _ = new Run(
                                GPUPLACE,
                                "agent",
                                "--interval=1s",
                                "--node-name=n1",
                                "--coordinator=" + coordinator.url())
                        .with(node.environment())
                        .start()) {
            node.hold(1, job.process().pid(), 1 << 20);
            prometheus.await("gpuplace_rank_info");

            job.process().destroy();
            node.xid(1, 79);

            Eventually.holds(
                    () -> "chat and mail; Alertmanager printed\n" + alertmanager.err(),
                    () -> !posts.isEmpty() && mail.contains("."));
            String[] facts = {
                "on n1 is unhealthy", "GPU 1 (" + uuid(1) + ") reported Xid 79 (fallen off the bus)", "minutes: train ("
            };
            assertThat(JsonMapper.shared()
                            .readTree(posts.getFirst())
                            .at("/attachments/0/text")
                            .asString())
                    .contains(facts);
            assertThat(String.join("\n", mail).replace("=\n", ""))
                    .contains("Subject: GpuplaceGpuUnhealthy n1")
                    .contains(facts);
        } finally {
            chat.stop(0);
        }
    }

    private HttpServer webhook() throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", exchange -> {
            posts.add(new String(exchange.getRequestBody().readAllBytes(), UTF_8));
            exchange.sendResponseHeaders(200, 2);
            exchange.getResponseBody().write("ok".getBytes(UTF_8));
            exchange.close();
        });
        server.start();
        return server;
    }

    /** Takes one message. */
    private ServerSocket mailServer() throws IOException {
        ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        Thread.ofPlatform().daemon().start(() -> {
            try (Socket client = server.accept()) {
                var in = new BufferedReader(new InputStreamReader(client.getInputStream(), UTF_8));
                client.getOutputStream().write("220 ready\r\n".getBytes(UTF_8));
                boolean inData = false;
                for (String line = in.readLine(); line != null; line = in.readLine()) {
                    mail.add(line);
                    String reply =
                            line.equals("DATA") ? "354 go on\r\n" : inData && !line.equals(".") ? "" : "250 ok\r\n";
                    inData = !reply.startsWith("250");
                    client.getOutputStream().write(reply.getBytes(UTF_8));
                }
            } catch (IOException _) {
                // The test has ended, or fails for want of the mail.
            }
        });
        return server;
    }

    /** With the shipped example, but for its addresses and its wait. */
    private Run.Running alertmanager(int chatPort, int mailPort) throws IOException {
        String configuration = Files.readString(Chart.FOLDER.resolve("prometheus/alertmanager.yml"))
                .replace("https://chat.example.org", "http://127.0.0.1:" + chatPort)
                .replace("mail.example.org:587", "127.0.0.1:" + mailPort)
                .replace("require_tls: true", "require_tls: false")
                .replace("group_wait: 30s", "group_wait: 0s");
        assertThat(configuration).doesNotContain("chat.example", "mail.example");
        return new Run(
                        "prometheus-alertmanager",
                        "--config.file=" + Files.writeString(folder.resolve("alertmanager.yml"), configuration),
                        "--storage.path=" + folder.resolve("silences"),
                        "--cluster.listen-address=",
                        "--web.listen-address=127.0.0.1:0")
                .start();
    }

    private static String addressOf(Run.Running server) {
        Eventually.holds(
                () -> "Alertmanager, which printed\n" + server.err(),
                () -> ADDRESS.matcher(server.err()).find());
        return ADDRESS.matcher(server.err()).results().findFirst().orElseThrow().group(1);
    }

    /** With the shipped rules, but for the minute that this one waits. */
    private Path configure(Coordinator coordinator, String alertmanager) throws IOException {
        Files.writeString(
                folder.resolve("alerts.yml"),
                Files.readString(Chart.FOLDER.resolve("prometheus/alerts.yml")).replace("for: 1m", "for: 1s"));
        return Files.writeString(folder.resolve("prometheus.yml"), """
                global: {scrape_interval: 500ms, evaluation_interval: 500ms}
                rule_files: [alerts.yml]
                alerting: {alertmanagers: [{static_configs: [{targets: ['%s']}]}]}
                scrape_configs: [{job_name: gpus, metrics_path: /metrics/gpus, static_configs: [{targets: ['%s']}]}]
                """.formatted(
                        alertmanager, coordinator.url().replace("http://", "")));
    }
}
