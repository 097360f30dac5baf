package io.gpuplace.api;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class JsonTest {
    @Test
    void readsTheLeastThatASenderNeedsAndIgnoresUnknownFields() {
        Placement placement = Json.read("""
                {"size": 1, "later": true, "ranks": [{"rank": 0, "node": "n1", "localRank": 0, "gpus": [{"uuid": "A"}]}]}
                """, Placement.class);

        assertThat(placement)
                .isEqualTo(Placement.builder(1)
                        .ranks(List.of(Rank.builder(0, "n1", 0)
                                .gpus(List.of(GpuRef.of("A")))
                                .build()))
                        .build());
    }

    @Test
    void leavesUnknownValuesOut() {
        assertThat(Json.write(new Memory(null, 8L, null))).isEqualTo("{\"totalBytes\":8}");
    }
}
