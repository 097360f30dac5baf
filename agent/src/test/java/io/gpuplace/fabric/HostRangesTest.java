package io.gpuplace.fabric;

import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.api.internal.fabric.HostRanges;
import io.gpuplace.job.HostList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;

class HostRangesTest {
    @Test
    void areShort() {
        assertThat(HostRanges.of(List.of("n10", "head", "n9", "n7", "gpu09", "gpu10")))
                .isEqualTo("gpu[09-10],head,n[7,9-10]");
    }

    @Test
    void expandToTheSameNodes() {
        Random random = new Random(1);
        List<String> stems = List.of("n", "n0", "n00", "r1n", "n-", "n12345678901");
        for (int round = 0; round < 500; round++) {
            Set<String> nodes = new HashSet<>();
            while (nodes.size() < 20) {
                nodes.add(stems.get(random.nextInt(stems.size())) + (random.nextInt(9) == 0 ? "" : random.nextInt(13)));
            }

            assertThat(HostList.expand(HostRanges.of(nodes))).containsExactlyInAnyOrderElementsOf(nodes);
        }
    }
}
