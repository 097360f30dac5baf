package io.gpuplace.coordinator;

import static io.gpuplace.coordinator.Samples.job;
import static io.gpuplace.coordinator.Samples.rank;
import static io.gpuplace.coordinator.TestClock.at;
import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.api.AllocationSummary;
import io.gpuplace.api.CoordinatorException;
import io.gpuplace.api.JobQuery;
import io.gpuplace.api.JobSummary;
import io.gpuplace.api.Placement;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class JobsSinceTest extends ServiceTest {
    @Test
    void listsWhatRanAtOrAfterATimeWheneverItBeganOrWasHeardOf() throws CoordinatorException {
        put(job("lost", 1, Placement.LOST, rank(0, "n2", 0)).startedAt(at(0)));
        put(job("running", 1, Placement.RUNNING, rank(0, "n1", 0)).startedAt(at(0)));
        put(job("planned", 1, Placement.PLACED, rank(0, "n1", 0)).startedAt(at(0)));
        clock.advance(Duration.ofMinutes(5));
        put(ran("long", 0, 200));
        put(ran("late", 150, 250).user("bob"));
        put(ran("early", 0, 100));

        assertListed(
                new JobQuery(null, null, null, null, at(0)), "early", "late", "long", "planned", "running", "lost");
        assertListed(new JobQuery(null, null, null, null, at(200)), "late", "long", "running", "lost");
        assertListed(new JobQuery(null, null, null, null, at(400)), "running", "lost");
        assertListed(new JobQuery(null, "n1", "ann", null, at(101)), "long", "running");
        assertListed(new JobQuery(Placement.FINISHED, null, null, null, at(201)), "late");
        assertListed(new JobQuery(null, null, null, "early", at(101)));
        for (String list : List.of("jobs", "allocations")) {
            assertThat(http.get("/api/v1/" + list + "?since=7d").refusal()).isEqualTo("400 since");
        }
    }

    private static Placement.Builder ran(String id, int from, int to) {
        return job(id, 1, Placement.FINISHED, rank(0, "n1", 1))
                .startedAt(at(from))
                .endedAt(at(to));
    }

    private void assertListed(JobQuery query, String... ids) throws CoordinatorException {
        assertThat(client.jobs(query, 9, null).items())
                .extracting(JobSummary::id)
                .containsExactly(ids);
        assertThat(client.allocations(query, 9, null).items())
                .extracting(AllocationSummary::id)
                .containsExactly(ids);
    }
}
