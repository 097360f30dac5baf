package io.gpuplace.diagnose;

import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.api.Diagnosis;
import io.gpuplace.api.Diagnosis.Suspect;
import io.gpuplace.api.internal.judge.Judge;
import io.gpuplace.diagnose.recorder.DumpFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Dumps of jobs in which the ranks at fault are known. */
class PlantedHangsTest {
    /** Each folder in the one that GPUPLACE_HANG_CORPUS names has dumps, and a fault_injection.log with the answer. */
    private static List<Path> recorded() throws IOException {
        String corpus = System.getenv().getOrDefault("GPUPLACE_HANG_CORPUS", "");
        if (corpus.isEmpty()) {
            return List.of();
        }
        try (Stream<Path> folders = Files.list(Path.of(corpus))) {
            List<Path> found = folders.filter(folder -> Files.exists(folder.resolve("fault_injection.log")))
                    .toList();
            assertThat(found).as("the hangs in " + corpus).isNotEmpty();
            return found;
        }
    }

    private static void assertNames(Path folder, Set<Integer> planted) {
        Diagnosis diagnosis = Judge.judge(DumpFiles.readFolder(folder));
        assertThat(diagnosis.verdict()).isEqualTo(Diagnosis.HUNG);
        assertThat(diagnosis.suspects()).as("%s", folder).map(Suspect::rank).hasSameElementsAs(planted);
    }

    @Test
    void exactlyThePlantedRanksAreNamed(@TempDir Path temporary) throws IOException {
        for (Path folder : recorded()) {
            assertNames(
                    folder,
                    Set.copyOf(Pattern.compile("(?m)^Rank (\\d+),")
                            .matcher(Files.readString(folder.resolve("fault_injection.log")))
                            .results()
                            .map(match -> Integer.valueOf(match.group(1)))
                            .toList()));
        }
        for (int seed = 0; seed < 100; seed++) {
            Path folder = Files.createDirectory(temporary.resolve("seed-" + seed));
            assertNames(folder, simulate(new Random(seed), folder));
        }
    }

    /**
     * Ranks in a grid reduce along its rows, its columns and the whole, in a random order. Some stop for good at one step,
     * and each of the others runs ahead by a few collectives before it blocks.
     */
    private static Set<Integer> simulate(Random random, Path folder) throws IOException {
        int width = 2 + random.nextInt(3);
        int size = width * (2 + random.nextInt(3));
        List<List<Integer>> groups = new ArrayList<>();
        groups.add(IntStream.range(0, size).boxed().toList());
        for (int first = 0; first < size; first += width) {
            groups.add(IntStream.range(first, first + width).boxed().toList());
        }
        for (int first = 0; first < width; first++) {
            groups.add(IntStream.iterate(first, rank -> rank < size, rank -> rank + width)
                    .boxed()
                    .toList());
        }
        Set<Integer> planted = new HashSet<>(List.of(random.nextInt(size), random.nextInt(size)));
        int stopAt = 3 + random.nextInt(10);
        boolean onlyActive = random.nextBoolean();
        List<RecordedRank> ranks = IntStream.range(0, size)
                .mapToObj(rank -> new RecordedRank(rank, groups))
                .toList();
        int[] ahead = random.ints(size, 1, 6).toArray();
        Set<Integer> blocked = new HashSet<>();
        for (int step = 0; step < 40; step++) {
            if (step == stopAt) {
                blocked.addAll(planted);
                planted.forEach(rank -> ahead[rank] = 0);
            }
            int kind = step < 3 ? step : random.nextInt(3);
            for (int group = 0; group < groups.size(); group++) {
                if (kind == (group == 0 ? 0 : group <= size / width ? 1 : 2)) {
                    boolean stuck = groups.get(group).stream().anyMatch(blocked::contains);
                    for (int rank : groups.get(group)) {
                        if (!stuck) {
                            ranks.get(rank).add(group, "all_reduce", "completed");
                        } else if (ahead[rank]-- > 0) {
                            ranks.get(rank).add(group, "all_reduce", "scheduled");
                            blocked.add(rank);
                        }
                    }
                }
            }
        }
        for (RecordedRank rank : ranks) {
            rank.onlyActive = onlyActive;
            rank.writeTo(folder);
        }
        return planted;
    }
}
