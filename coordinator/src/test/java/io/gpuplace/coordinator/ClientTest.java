package io.gpuplace.coordinator;

import static io.gpuplace.coordinator.Samples.report;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.gpuplace.api.CoordinatorClient;
import io.gpuplace.api.CoordinatorException;
import io.gpuplace.api.Event;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The client's calls that no other test makes. */
@Timeout(120)
class ClientTest {
    @Test
    void listensUntilItIsToldToStopOrIsClosedAndKnowsWhetherTheServiceIsReady(@TempDir Path folder) throws Exception {
        CoordinatorClient.Builder builder;
        try (var coordinator = ServiceTest.start(Storage.SQLITE.fresh(folder), new TestClock(), Map.of(), null)) {
            builder = CoordinatorClient.builder(coordinator.address()).attempts(1);
            CoordinatorClient client = builder.build();
            client.ready();
            client.report("n1", report("n1", 1).build());

            assertThat(listen(client, false).get()).isNull();
            FutureTask<Void> endless = listen(client, true);
            client.close();
            assertThatThrownBy(endless::get).cause().hasMessageEndingWith("the client is closed");
        }
        assertThatThrownBy(builder.build()::ready)
                .isInstanceOf(CoordinatorException.class)
                .hasMessageContaining("cannot be reached");
    }

    /** Returns once the listener has heard of a cordon. Nothing tells when it has subscribed, so cordons go on until then. */
    private static FutureTask<Void> listen(CoordinatorClient client, boolean goOn) throws Exception {
        BlockingQueue<Event> heard = new LinkedBlockingQueue<>();
        var listening = new FutureTask<Void>(() -> {
            client.events(event -> !event.change().equals("cordoned") || (heard.add(event) && goOn));
            return null;
        });
        Thread.startVirtualThread(listening);
        Event event;
        do {
            client.cordon("n1-0", null);
            client.uncordon("n1-0");
            event = heard.poll(100, TimeUnit.MILLISECONDS);
        } while (event == null);
        assertThat(event).extracting(Event::kind, Event::subject).containsExactly("gpu", "n1-0");
        return listening;
    }
}
