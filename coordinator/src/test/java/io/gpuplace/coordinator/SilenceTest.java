package io.gpuplace.coordinator;

import static io.gpuplace.api.Placement.LOST;
import static io.gpuplace.api.Placement.RUNNING;
import static io.gpuplace.coordinator.Samples.job;
import static io.gpuplace.coordinator.Samples.rank;
import static io.gpuplace.coordinator.Samples.report;
import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.read.ListAppender;
import io.gpuplace.api.NodeReport;
import io.gpuplace.api.Status;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.slf4j.LoggerFactory;

class SilenceTest extends ServiceTest {
    @Test
    void aStepOfTheClockNeitherSilencesALiveSenderNorSparesADeadOne() {
        long sequence = 0;
        for (Duration step : List.of(Duration.ofSeconds(60), Duration.ofHours(1), Duration.ofHours(-1))) {
            send("n1", report("n1", ++sequence));
            put(job("watch", 1, RUNNING, rank(0, "n9", 0)));
            pass(Duration.ofSeconds(1));
            clock.step(step);

            pass(Duration.ofSeconds(28));
            assertThat(node("n1").status()).as("after %s", step).isEqualTo(Status.HEALTHY);
            pass(Duration.ofSeconds(2));
            assertThat(node("n1").status()).as("after %s", step).isEqualTo(Status.SILENT);

            pass(Duration.ofMinutes(9));
            assertThat(stored("watch").state()).as("after %s", step).isEqualTo(RUNNING);
            pass(Duration.ofMinutes(1));
            assertThat(stored("watch").state()).as("after %s", step).isEqualTo(LOST);
        }
    }

    @Test
    void aNodeThatJoinsWithAShortIntervalIsSilentBeforeTheOthersAreDue() {
        send("slow", report("slow", 1));
        pass(Duration.ofSeconds(1));
        send("quick", NodeReport.builder("boot", 1, 1));

        pass(Duration.ofSeconds(20));

        assertThat(node("quick").status()).isEqualTo(Status.SILENT);
        assertThat(node("slow").status()).isEqualTo(Status.HEALTHY);
    }

    @Test
    void anEarlierBootIsLoggedOnceAndAcceptedWhenItsSuccessorIsSilent() {
        var log = new ListAppender<ILoggingEvent>();
        var logger = (Logger) LoggerFactory.getLogger("io.gpuplace.coordinator.node");
        log.start();
        logger.addAppender(log);
        send("n1", NodeReport.builder("A", 100, 10));
        send("n1", NodeReport.builder("B", 1, 10));

        assertThat(send("n1", NodeReport.builder("A", 101, 10)).accepted()).isFalse();
        assertThat(send("n1", NodeReport.builder("A", 102, 10)).accepted()).isFalse();
        logger.detachAppender(log);
        assertThat(log.list).singleElement().asString().contains("n1 reports from its earlier boot A");

        pass(Duration.ofSeconds(31));
        assertThat(send("n1", NodeReport.builder("A", 103, 10)).accepted()).isTrue();
        assertThat(node("n1").status()).isEqualTo(Status.HEALTHY);
        assertThat(send("n1", NodeReport.builder("B", 2, 10)).accepted()).isFalse();
    }
}
