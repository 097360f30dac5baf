package io.gpuplace.diagnose;

import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.base.Pause;
import io.gpuplace.diagnose.recorder.LiveRecorder;
import io.gpuplace.system.linux.Proc;
import io.gpuplace.system.linux.ProcessId;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** A shell plays the rank: like PyTorch, it writes its dump when a byte comes through its pipe. */
@Timeout(60)
class LiveRecorderTest {
    @Test
    void aFileThatTakesThePipesNumberIsNotWrittenTo(@TempDir Path folder) throws Exception {
        Path file = Files.writeString(folder.resolve("file"), "whole");
        ProcessBuilder builder = new ProcessBuilder(
                        "sh", "-c", "mkfifo ask0.pipe; echo; while :; do exec 3<>ask0.pipe; exec 3<file; done")
                .directory(folder.toFile());
        builder.environment().put("TORCH_NCCL_DEBUG_INFO_PIPE_FILE", "ask");
        Process rank = builder.start();
        try {
            assertThat(rank.getInputStream().read()).isEqualTo('\n');
            ProcessId process = Proc.LIVE.identify((int) rank.pid()).orElseThrow();
            LiveRecorder recorder = new LiveRecorder(Proc.LIVE);
            for (int i = 0; i < 2000; i++) {
                recorder.ask(0, process);
            }

            assertThat(file).hasContent("whole");
        } finally {
            rank.destroy();
        }
    }

    @Test
    void onlyADumpThatWasWrittenOnRequestIsRead(@TempDir Path folder) throws Exception {
        List<List<Integer>> groups = List.of(List.of(0, 1));
        new RecordedRank(1, groups).add(0, "broadcast", "scheduled").writeTo(folder);
        Files.write(
                folder.resolve("new"),
                new RecordedRank(1, groups).add(0, "all_reduce", "scheduled").bytes());
        ProcessBuilder builder = new ProcessBuilder(
                        "sh",
                        "-c",
                        "mkfifo ask1.pipe; exec 3<>ask1.pipe; echo; head -c 1 <&3; read -r _; cat new >trace_1; exec sleep 60")
                .directory(folder.toFile());
        builder.environment()
                .putAll(Map.of("TORCH_NCCL_DEBUG_INFO_PIPE_FILE", "ask", "TORCH_FR_DUMP_TEMP_FILE", "trace_"));
        Process rank = builder.start();
        try {
            assertThat(rank.getInputStream().read()).isEqualTo('\n');
            ProcessId process = Proc.LIVE.identify((int) rank.pid()).orElseThrow();
            LiveRecorder recorder = new LiveRecorder(Proc.LIVE);
            recorder.ask(0, process);
            recorder.ask(1, process);

            assertThat(recorder.asked()).containsExactly(1);
            assertThat(rank.getInputStream().read()).isEqualTo('1');
            assertThat(recorder.read().traces()).isEmpty();

            rank.getOutputStream().close();
            while (!recorder.haveAllAnswered()) {
                Pause.of(Duration.ofMillis(10));
            }
            assertThat(recorder.read().traces().getFirst().pending().getFirst().name())
                    .isEqualTo("all_reduce");
        } finally {
            rank.destroy();
        }
    }
}
