package io.gpuplace.placement.hook;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.gpuplace.base.Refusal;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("root")
class JobOutputTest {
    private static final int NOBODY = 65534;

    @Test
    void onlyAFileThatExistsAndThatTheUserMayWriteGetsTheReport(@TempDir Path folder) throws IOException {
        Files.setAttribute(folder, "unix:mode", 0777);
        Path own = Files.writeString(folder.resolve("a job's $(output)"), "last\n");
        Files.setAttribute(own, "unix:uid", NOBODY);
        Path roots = Files.writeString(folder.resolve("passwd"), "root\n");
        Path link = Files.createSymbolicLink(folder.resolve("link"), roots);

        new JobOutput(own.toString(), NOBODY, NOBODY).append("█ report\n");

        assertThat(Files.readString(own)).isEqualTo("last\n█ report\n");
        for (Path other : new Path[] {link, folder.resolve("missing")}) {
            assertThatThrownBy(() -> new JobOutput(other.toString(), NOBODY, NOBODY).append("report"))
                    .isInstanceOf(Refusal.class)
                    .hasMessageContaining(other.toString());
        }
        assertThat(roots).hasContent("root\n");
        assertThat(folder.resolve("missing")).doesNotExist();
    }
}
