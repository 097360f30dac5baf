package io.gpuplace.plan;

import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.machine.Core;
import io.gpuplace.machine.Corpus;
import io.gpuplace.machine.CpuSet;
import io.gpuplace.machine.GpuDevice;
import io.gpuplace.machine.Machine;
import io.gpuplace.machine.hwloc.HwlocFile;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class PodCoresTest {
    private static final Machine DEMO =
            HwlocFile.read(Path.of("../packaging/share/machines/demo.xml")).machine("n1");

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            0       | 0-31            | 0-3,16-19
            1       | 0-31            | 4-7,20-23
            2 3     | 0-31            | 8-15,24-31
            0 3     | 0-31            | 0-3,12-19,28-31
            0 1 2 3 | 0-31            | 0-31
            # The CPU manager has given four cores to another pod, and then these to this one.
            2       | 0-11,16-27      | 6,8-9,22,24-25
            2       | 12-15,28-31     | 12-15,28-31
            2       | 2-15,18-31      | 2-15,18-31
            """)
    void aPodGetsTheSharesOfItsOwnGpusUnlessItsCpusetIsItsOwn(String indices, String cpuset, String expected) {
        List<GpuDevice> gpus = Arrays.stream(indices.split(" "))
                .map(index -> DEMO.gpus().get(Integer.parseInt(index)))
                .toList();

        assertThat(PodCores.of(DEMO.withGpus(gpus, List.of()).withAllowed(CpuSet.parse(cpuset))))
                .hasToString(expected);
    }

    @ParameterizedTest
    @MethodSource("io.gpuplace.machine.Corpus#files")
    void podsWithACardEachShareNoCoreAndWasteNone(Path file) throws IOException {
        Machine whole = Corpus.read(file);
        CpuSet all = whole.processors().cores().stream().map(Core::cpus).reduce(CpuSet.EMPTY, CpuSet::union);
        Machine machine = whole.withAllowed(all);
        Set<GpuDevice> displays = machine.displayCards();
        List<CpuSet> shares = machine.gpus().stream()
                .filter(gpu -> gpu.slice() == 0 && !displays.contains(gpu))
                .map(gpu -> PodCores.of(machine.withGpus(List.of(gpu), List.of())))
                .toList();

        assertThat(shares.stream().reduce(CpuSet.EMPTY, CpuSet::union)).isEqualTo(all);
        if (shares.size() <= machine.processors().cores().size()) {
            assertThat(shares.stream().mapToInt(CpuSet::size).sum()).isEqualTo(all.size());
        }
    }
}
