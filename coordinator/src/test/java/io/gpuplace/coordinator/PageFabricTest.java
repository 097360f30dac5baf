package io.gpuplace.coordinator;

import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.api.Fabric;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class PageFabricTest extends BrowserTest {
    private static final String CARD = "[data-key='Nodes by switch']";

    @Test
    void drawsEachNodeInItsLeafsRowAtItsPlaceInTheRing() {
        http.put("/api/v1/fabric", FabricTest.TWO_LEAVES);
        put(FabricTest.jobOn("j", "n1 n2 n3 n4 x").launcher("slurm"));

        open("#/job/j");

        assertThat(browser.text(CARD))
                .contains("4 crossings between leaves", "ranks-scattered", "srun -m arbitrary", "not counted: x");
        assertThat(browser.texts(".ring a")).containsExactly("n1", "n3", "n2", "n4");
        assertThat(browser.strings("""
                        const left = (mark) => mark.getBoundingClientRect().left;
                        return [...document.querySelectorAll('.ring a')].sort((a, b) => left(a) - left(b)).map((a) => a.text)""")).containsExactly("n1", "n2", "n3", "n4");
        browser.photograph("fabric");
    }

    @Test
    void aLargeJobIsCutToOneScreen() {
        List<Fabric.Switch> leaves = IntStream.range(0, 40)
                .mapToObj(leaf -> new Fabric.Switch(
                        "<b>" + leaf,
                        0,
                        IntStream.range(0, 10)
                                .mapToObj(i -> "n" + (10 * leaf + i))
                                .toList(),
                        List.of(),
                        List.of()))
                .toList();
        http.put("/api/v1/fabric", new Fabric(leaves, List.of(), List.of()));
        put(Samples.wholeJob("big", 3200).toBuilder());

        open("#/job/big");

        assertThat(browser.text(CARD))
                .contains("40 crossings between leaves", "<b>31", "n[310-319]", "8 more leaf groups")
                .doesNotContain("ranks-scattered");
        assertThat(browser.texts(".ring")).hasSize(32);
        browser.photograph("fabric-large");
    }
}
