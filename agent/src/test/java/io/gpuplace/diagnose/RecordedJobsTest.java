package io.gpuplace.diagnose;

import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.api.internal.evidence.Evidence;
import io.gpuplace.api.internal.evidence.NcclCounts;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * What {@code why --save} wrote in the cases of {@code why-on-gpu}: four ranks of PyTorch 2.11 and NCCL 2.28.9 that shared
 * an H100. Only the names of the node and the GPU are changed. Each is also judged without its better sources.
 */
class RecordedJobsTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            # Case         | All sources | NCCL's counts | Only from outside
            sleep          | hung 2      | hung 2        | hung 2
            spin           | hung 1      | hung 1        | hung 1
            stop           | hung 3      | hung 3        | hung 3
            slow           | slow 2      | slow 2        | progressing
            kernel         | hung        | hung          | hung
            timed-kernel   | hung 1      | hung          | hung
            even           | progressing | progressing   | progressing
            jitter         | progressing | progressing   | progressing
            turns          | progressing | progressing   | progressing
            uneven         | progressing | progressing   | progressing
            long-steps     | progressing | progressing   | unknown
            checkpoint     | slow 0      | slow 0        | slow 0
            checkpoint-all | unknown     | unknown       | unknown
            checkpoints    | slow 0      | slow 0        | progressing
            evaluation     | slow 0      | slow 0        | progressing
            pipeline       | progressing | progressing   | progressing
            """)
    void noSourceBlamesAnInnocentRank(String name, String byAll, String byCounts, String fromOutside) {
        Evidence all = SavedEvidence.load(List.of(Path.of("src/test/hangs", name + ".json")));

        assertThat(List.of(all, only(all, all.nccl()), only(all, null)))
                .map(RunningJobsTest::verdict)
                .containsExactly(byAll, byCounts, fromOutside);
    }

    private static Evidence only(Evidence all, NcclCounts counts) {
        Evidence.Watch seen = all.watch();
        var watch = new Evidence.Watch(seen.size(), seen.startMillis(), seen.millis(), 0, false, List.of());
        return new Evidence(watch, all.processes(), counts, List.of(), List.of(), List.of(), List.of());
    }
}
