package io.gpuplace.api;

import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.junit.jupiter.api.Test;

class TokensTest {
    private static final String SECRET = "sixteen or more characters";

    @Test
    void aSecretAsAnEditorSavesItGivesTheSameKey() {
        assertThat(Tokens.key("\uFEFF" + SECRET + "\r\n")).isEqualTo(Tokens.key(SECRET));
    }

    @Test
    void refusesASecretThatWasNotText() {
        byte[] raw = SECRET.getBytes(UTF_8);
        raw[3] = (byte) 0xC0;

        for (byte[] file : List.of(raw, SECRET.getBytes(UTF_16LE))) {
            assertThatThrownBy(() -> Tokens.key(new String(file, UTF_8))).hasMessageContaining("not text in UTF-8");
        }
    }
}
