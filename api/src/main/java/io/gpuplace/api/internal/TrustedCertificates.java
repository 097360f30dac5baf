package io.gpuplace.api.internal;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.util.Base64;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/** Trusts the certificates of a PEM file. */
public final class TrustedCertificates {
    private static final int LIMIT_BYTES = 16 << 20;
    private static final String BEGIN = "-----BEGIN CERTIFICATE-----";
    private static final String END = "-----END CERTIFICATE-----";

    private TrustedCertificates() {}

    public static SSLContext trusting(Path file) throws IOException {
        if (!Files.isReadable(file) || Files.isDirectory(file)) {
            throw new IOException("the CA file " + file + " cannot be read");
        }
        try (InputStream in = Files.newInputStream(file)) {
            KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
            store.load(null, null);
            // Only the certificates are picked out, since such a file may also hold keys and comments, or be indented.
            String text = new String(in.readNBytes(LIMIT_BYTES), StandardCharsets.ISO_8859_1);
            for (int begin = text.indexOf(BEGIN), end; begin >= 0; begin = text.indexOf(BEGIN, end)) {
                end = text.indexOf(END, begin + BEGIN.length());
                if (end < 0) {
                    throw new IOException("the CA file " + file + " is cut short");
                }
                byte[] encoded = Base64.getMimeDecoder().decode(text.substring(begin + BEGIN.length(), end));
                store.setCertificateEntry(
                        "authority-" + store.size(),
                        CertificateFactory.getInstance("X.509").generateCertificate(new ByteArrayInputStream(encoded)));
            }
            if (store.size() == 0) {
                throw new IOException("the CA file " + file + " holds no PEM certificate");
            }
            var trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
            trust.init(store);
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(null, trust.getTrustManagers(), null);
            return context;
        } catch (GeneralSecurityException | IllegalArgumentException e) {
            throw new IOException("the CA file " + file + " holds a damaged certificate", e);
        }
    }
}
