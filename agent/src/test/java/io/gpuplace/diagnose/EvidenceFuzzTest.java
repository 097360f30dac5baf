package io.gpuplace.diagnose;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.gpuplace.api.Diagnosis;
import io.gpuplace.api.internal.judge.Judge;
import io.gpuplace.diagnose.recorder.DumpFiles;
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
