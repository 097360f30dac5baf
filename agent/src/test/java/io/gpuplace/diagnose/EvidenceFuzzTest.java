package io.gpuplace.diagnose;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.api.Diagnosis;
import io.gpuplace.api.internal.evidence.RankStack;
import io.gpuplace.api.internal.judge.Judge;
import io.gpuplace.diagnose.recorder.DumpFiles;
import io.gpuplace.diagnose.stack.StackText;
import io.gpuplace.fuzz.Fuzz;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Damaged evidence, through its reader and the judge. */
class EvidenceFuzzTest {
    private static void assertClear(Diagnosis diagnosis) {
        Fuzz.assertClear(diagnosis.summary());
        diagnosis.suspects().forEach(suspect -> Fuzz.assertClear(suspect.reason()));
        diagnosis.evidence().forEach(Fuzz::assertClear);
        diagnosis.notes().forEach(Fuzz::assertClear);
    }

    @Test
    void stacks() throws Exception {
        String python = """
                Thread 7 (idle): "MainThread"
                    wait (/usr/lib/python3.11/threading.py:320)
                    load_batch (/home/ann/train.py:88)
                """;
        String compiled = """
                #0  0x00007f3a ompi_request_default_wait - /usr/lib/libmpi.so.40.30.4
                #1  0x00007f3b PMPI_Allreduce@@V1 - /usr/lib/libmpi.so.40.30.4
                #2  0x00005610 solve - /home/ann/app
                """;
        assertThat(StackText.python(python)).contains(new RankStack.Place("load_batch (train.py:88)", null));
        assertThat(StackText.compiled(compiled, "/home/ann/app"))
                .contains(new RankStack.Place("solve", "MPI_Allreduce"));
        Fuzz.run(
                2000,
                List.of(python, compiled),
                List.of(" - ", "Thread ", "(", ":", "\u001b[2J", "MPI_Wtime"),
                text -> {
                    StackText.python(text).ifPresent(place -> Fuzz.assertClear("in " + place));
                    StackText.compiled(text, "app").ifPresent(place -> Fuzz.assertClear("in " + place));
                });
    }

    @Test
    void dumps(@TempDir Path folder) throws Exception {
        List<List<Integer>> groups = List.of(List.of(0, 1, 2, 3), List.of(0, 1));
        List<String> samples = new ArrayList<>();
        for (int number = 0; number < 2; number++) {
            RecordedRank rank = new RecordedRank(number, groups)
                    .add(0, "all_reduce", "completed")
                    .add(1, number == 0 ? "send 0->1" : "coalesced", "scheduled")
                    .add(0, "all_reduce", "started");
            rank.writeTo(folder);
            samples.add(new String(rank.bytes(), ISO_8859_1));
        }
        List<String> opcodes = List.of(
                "(", "]", "}", ")", "e", "u", "a", "s", "t", "N", "q\0", "h\0", "K\7", "\u0085", "\u0087", "\u0094",
                ".");
        Fuzz.run(3000, samples, opcodes, text -> {
            Files.write(folder.resolve("trace_0"), text.getBytes(ISO_8859_1));
            assertClear(Judge.judge(DumpFiles.readFolder(folder)));
        });
    }
}
