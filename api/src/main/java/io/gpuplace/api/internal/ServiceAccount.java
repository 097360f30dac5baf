package io.gpuplace.api.internal;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import javax.net.ssl.SSLContext;

/** How a pod reaches the Kubernetes API server, and who it is there. */
public record ServiceAccount(URI server, Path folder) {
    private static final Path FOLDER = Path.of("/var/run/secrets/kubernetes.io/serviceaccount");

    /** Empty outside a pod, and in one that was given no token. */
    public static Optional<ServiceAccount> ofThisPod(Map<String, String> environment) {
        String host = environment.get("KUBERNETES_SERVICE_HOST");
        if (host == null || !Files.exists(FOLDER.resolve("token"))) {
            return Optional.empty();
        }
        String port = environment.getOrDefault("KUBERNETES_SERVICE_PORT", "443");
        String authority = (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
        return Optional.of(new ServiceAccount(URI.create("https://" + authority), FOLDER));
    }

    /** Read for each request, since the kubelet replaces it every hour or so. */
    public String token() throws IOException {
        return Files.readString(folder.resolve("token")).strip();
    }

    public SSLContext trust() throws IOException {
        return TrustedCertificates.trusting(folder.resolve("ca.crt"));
    }
}
