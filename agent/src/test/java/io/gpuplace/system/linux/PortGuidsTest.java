package io.gpuplace.system.linux;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PortGuidsTest {
    @TempDir
    Path sys;

    private void port(String device, int number, String linkLayer, String gid) throws IOException {
        Path port = sys.resolve("class/infiniband/" + device + "/ports/" + number);
        Files.writeString(Files.createDirectories(port.resolve("gids")).resolve("0"), gid + "\n");
        Files.writeString(port.resolve("link_layer"), linkLayer + "\n");
    }

    @Test
    void areTheLowerHalvesOfInfinibandPortsFirstAddresses() throws IOException {
        assertThat(PortGuids.read(sys)).isEmpty();
        port("mlx4_0", 1, "InfiniBand", "fe80:0000:0000:0000:0002:c903:0000:0101");
        port("mlx4_0", 2, "InfiniBand", "fe80:0000:0000:0001:0002:c903:0000:0102");
        port("mlx5_1", 1, "Ethernet", "fe80:0000:0000:0000:0e42:a1ff:fe00:0001");
        port("mlx5_2", 1, "InfiniBand", "fe80:0000:0000:0000:0000:0000:0000:0000");

        assertThat(PortGuids.read(sys)).containsExactly("0002c90300000101", "0002c90300000102");
    }
}
