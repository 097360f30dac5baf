package io.gpuplace.api.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TrustedCertificatesTest {
    /** It is only parsed, so its dates don't matter. */
    private static final String CERTIFICATE = """
            -----BEGIN CERTIFICATE-----
            MIIBjTCCATSgAwIBAgIUeX+MqBiLMUr5icYDGzcKBdGlmU0wCgYIKoZIzj0EAwIw
            FDESMBAGA1UEAwwJbG9jYWxob3N0MB4XDTI2MTIyNTE0NTczMFoXDTI2MTIyNzE0
            NTczMFowFDESMBAGA1UEAwwJbG9jYWxob3N0MFkwEwYHKoZIzj0CAQYIKoZIzj0D
            AQcDQgAEj9kCQK2X9kqgVa4NIESQmNrwVNiP6BLErKUSzw7/RVmH+4TuxkJW2hv9
            z80+SZJJgCCkn3RSJd+GigRVTkV376NkMGIwHQYDVR0OBBYEFBXw0W/b3fH0wiVX
            ZXd594vlDgr7MB8GA1UdIwQYMBaAFBXw0W/b3fH0wiVXZXd594vlDgr7MA8GA1Ud
            EwEB/wQFMAMBAf8wDwYDVR0RBAgwBocEfwAAATAKBggqhkjOPQQDAgNHADBEAiAf
            HA4Qlh8vZs3c8k/3kgGNasuAEyGSJQHM3eitxB3F1gIgaTC1EVZIyLooG35jNTt4
            VDwCnTIfLhK90BkG8Tt23Yk=
            -----END CERTIFICATE-----
            """;

    @TempDir
    Path folder;

    private Path file(String text) throws IOException {
        return Files.writeString(folder.resolve("ca.pem"), text);
    }

    @Test
    void findsTheCertificateHoweverItWasSaved() throws IOException {
        for (String text : List.of(
                "\uFEFF" + CERTIFICATE.replace("\n", "\r\n"),
                "# Ours\n" + CERTIFICATE.indent(4),
                "-----BEGIN EC PARAMETERS-----\nAAAA\n-----END EC PARAMETERS-----\n" + CERTIFICATE)) {
            assertThat(TrustedCertificates.trusting(file(text))).isNotNull();
        }
    }

    @Test
    void namesWhatIsWrong() {
        Map.of(
                        CERTIFICATE.substring(0, 200),
                        "is cut short",
                        CERTIFICATE.replace("MII", "AAA"),
                        "holds a damaged certificate")
                .forEach((text, cause) -> assertThatThrownBy(() -> TrustedCertificates.trusting(file(text)))
                        .hasMessageEndingWith("ca.pem " + cause));
        assertThatThrownBy(() -> TrustedCertificates.trusting(Path.of("/dev/zero")))
                .hasMessageEndingWith("holds no PEM certificate");
    }
}
