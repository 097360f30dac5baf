package io.gpuplace.system.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HexFormat;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Answers that the tests' real kubelets never give. A frame is its length, type, flags, stream and payload. */
class GrpcTest {
    private static final String SETTINGS = "000000 04 00 00000000 ";
    private static final String PING = "000008 06 00 00000000 0102030405060708 ";
    private static final String TRAILERS = "000001 01 05 00000001 88 ";

    @TempDir
    Path folder;

    /** The server sends the frames so many times, and then no more. */
    private ByteBuffer call(String frames, long times, Duration timeout) throws IOException {
        Path socket = folder.resolve("socket");
        byte[] bytes = HexFormat.of().parseHex(frames.replace(" ", ""));
        try (ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
            server.bind(UnixDomainSocketAddress.of(socket));
            Thread.ofPlatform().daemon().start(() -> {
                try (SocketChannel client = server.accept()) {
                    for (long i = 0; i < times; i++) {
                        client.write(ByteBuffer.wrap(bytes));
                    }
                    client.shutdownOutput();
                    client.read(ByteBuffer.allocate(1024));
                } catch (IOException _) {
                    // The client has hung up.
                }
            });
            return Grpc.call(socket, "/Service/Method", timeout);
        }
    }

    @Test
    void aMessageMayComeInPiecesWithOtherFramesBetween() throws IOException {
        String frames =
                SETTINGS + "000003 00 00 00000001 000000 " + PING + "000004 00 00 00000001 0002 0a0b" + TRAILERS;

        assertThat(call(frames, 1, Duration.ofSeconds(30))).isEqualTo(ByteBuffer.wrap(new byte[] {10, 11}));
    }

    @ParameterizedTest
    @CsvSource({
        TRAILERS + ", refused",
        "000006 00 01 00000001 00 00000002 0a, refused",
        "000006 00 01 00000001 01 00000001 0a, refused",
        "000004 03 00 00000001 00000008, cut off",
        "ffffff 00 00 00000001, over 4 MiB",
        "000009 00 00 00000001 00, closed the connection"
    })
    void anAnswerThatIsNotWholeIsRefusedInWords(String frames, String reason) {
        assertThatThrownBy(() -> call(SETTINGS + frames, 1, Duration.ofSeconds(30)))
                .isInstanceOf(IOException.class)
                .hasMessageContaining(reason);
    }

    @Test
    void endlessDataEndsAtTheLimit() {
        String data = "004000 00 00 00000001" + "00".repeat(0x4000);

        assertThatThrownBy(() -> call(data, Long.MAX_VALUE, Duration.ofSeconds(30)))
                .hasMessageContaining("over 4 MiB");
    }

    @Test
    void endlessChatterEndsAtTheTimeOut() {
        assertThatThrownBy(() -> call(PING, Long.MAX_VALUE, Duration.ofMillis(100)))
                .hasMessage("it did not answer in time");
    }
}
