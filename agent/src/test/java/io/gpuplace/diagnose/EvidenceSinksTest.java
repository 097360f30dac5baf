package io.gpuplace.diagnose;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import io.gpuplace.api.CoordinatorClient;
import io.gpuplace.api.Json;
import io.gpuplace.api.internal.evidence.Evidence;
import io.gpuplace.api.internal.evidence.NodeEvidence;
import io.gpuplace.job.JobKey;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(60)
class EvidenceSinksTest {
    private static final JobKey JOB = new JobKey("j", "L", "ann");

    private final Evidence hung = SavedEvidence.load(List.of(Path.of("src/test/hangs/spin.json")));
    private final Logger log = Logger.getAnonymousLogger();

    @Test
    void withoutACoordinatorAStallIsLoggedIfTheJobHasNoOtherNode() {
        List<String> lines = new ArrayList<>();
        log.setFilter(line -> !lines.add(line.getMessage()));
        var half = new Evidence(
                hung.watch(), hung.processes().subList(0, 2), null, List.of(), List.of(), List.of(), List.of());
        StallLog stalls = new StallLog(log);

        stalls.add(JOB, NodeEvidence.UNASKED, half);
        stalls.add(JOB, NodeEvidence.UNASKED, hung);
        stalls.add(JOB, NodeEvidence.UNASKED, null);
        stalls.ended(JOB);

        assertThat(lines).hasSize(2).endsWith("cleared job-stalled of job j.");
        assertThat(lines.getFirst())
                .startsWith("warning job-stalled: Job j: Hung")
                .contains("wait for rank 1.");
    }

    @ParameterizedTest
    @ValueSource(ints = {503, 401})
    void theNewestWordOfAJobOutlastsAnOutage(int refusal) throws Exception {
        AtomicInteger status = new AtomicInteger(refusal);
        BlockingQueue<String> heard = new LinkedBlockingQueue<>();
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/api/v1/nodes/n1/evidence", exchange -> {
            NodeEvidence sent = Json.read(exchange.getRequestBody().readAllBytes(), NodeEvidence.class);
            int answer = status.get();
            heard.add(answer + (sent.evidence() == null ? " moves" : " still"));
            exchange.sendResponseHeaders(answer, -1);
            exchange.close();
        });
        server.start();
        URI address = URI.create("http://127.0.0.1:" + server.getAddress().getPort());
        try (CoordinatorClient client =
                CoordinatorClient.builder(address).attempts(1).build()) {
            EvidenceSender sender = new EvidenceSender(client, "n1", log);
            sender.add(JOB, NodeEvidence.UNASKED, hung);
            assertThat(heard.take()).isEqualTo(refusal + " still");
            sender.add(JOB, NodeEvidence.UNASKED, null);
            while (!(refusal + " moves").equals(heard.poll(20, TimeUnit.MILLISECONDS))) {
                sender.retry();
            }
            sender.ended(JOB);
            status.set(204);

            String next;
            do {
                sender.retry();
                next = heard.poll(20, TimeUnit.MILLISECONDS);
            } while (next == null || next.startsWith(refusal + " "));
            assertThat(next).isEqualTo("204 moves");
        } finally {
            server.stop(0);
        }
    }
}
