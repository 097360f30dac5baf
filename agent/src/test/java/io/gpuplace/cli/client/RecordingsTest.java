package io.gpuplace.cli.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.gpuplace.api.Finding;
import io.gpuplace.api.Json;
import io.gpuplace.api.Placement;
import io.gpuplace.api.Rank;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RecordingsTest {
    private static final Instant START = Instant.parse("2026-03-01T10:00:00Z");

    @TempDir
    Path folder;

    private final List<String> warnings = new ArrayList<>();

    @Test
    void mergesPartsInRankOrderWithEachFindingOnce() throws IOException {
        Files.writeString(
                folder.resolve("a.json"),
                "\uFEFF" + Json.writeIndented(part("7.0", "L", 1, 1)).replace("\n", "\r\n"));
        write("b.json", part("7.0", "L", 0, 0));

        Placement job = read().job("7", null);

        assertThat(job.ranks()).extracting(Rank::node).containsExactly("n0", "n1");
        assertThat(job.findings()).hasSize(1);
        assertThat(job.startedAt()).isEqualTo(START);
        assertThat(warnings).isEmpty();
    }

    @Test
    void aRankWithoutItsNumberDoesNotReplaceRankZero() throws IOException {
        write("a.json", part("7.0", "L", 0, 0));
        Files.writeString(
                folder.resolve("b.json"), Json.write(part("7.0", "L", 1, 1)).replace("\"rank\":1,", ""));
        Files.writeString(folder.resolve("c.json"), "{\n\n  oops");

        assertThat(read().job(null, null).ranks()).extracting(Rank::node).containsExactly("n0");
        assertThat(warnings).hasSize(2).last().asString().contains("c.json", "line 3");
    }

    @Test
    void anotherLaunchIsAnotherAttempt() throws IOException {
        write("a.json", part("7.0", "second", 1, 60));
        write("b.json", part("7.0", "first", 0, 0));

        assertThat(read().job(null, null))
                .extracting(Placement::launch, Placement::attempt)
                .containsExactly("second", 2);
        assertThat(read().job(null, 1).launch()).isEqualTo("first");
        assertThatThrownBy(() -> read().job(null, 3)).hasMessageContaining("its newest is 2");
    }

    @Test
    void asksWhichJobAndNamesWhatItSkips() throws IOException {
        assertThatThrownBy(() -> read().job(null, null)).hasMessageContaining("holds no placement");
        write("a.json", part("7.0", "L", 0, 0));
        write("b.json", part("8.0", "L", 0, 1));
        for (String broken : List.of("", "null", "{}", "{\"id\": \"9\", \"size\": 1, \"ranks\": [{}]}")) {
            Files.writeString(folder.resolve("broken" + broken.length() + ".json"), broken);
        }

        assertThatThrownBy(() -> read().job(null, null)).hasMessageEndingWith(": 7.0, 8.0.");
        assertThat(warnings).hasSize(4).allMatch(warning -> warning.contains("broken"));
    }

    private Recordings read() {
        return Recordings.read(folder, warnings::add);
    }

    private void write(String name, Placement part) throws IOException {
        Files.write(folder.resolve(name), Json.bytes(part));
    }

    private static Placement part(String id, String launch, int rank, int seconds) {
        return Placement.builder(2)
                .id(id)
                .launch(launch)
                .startedAt(START.plusSeconds(seconds))
                .ranks(List.of(Rank.builder(rank, "n" + rank, 0).build()))
                .findings(List.of(Finding.info("note", "the same").during(START.plusSeconds(seconds), null)))
                .build();
    }
}
