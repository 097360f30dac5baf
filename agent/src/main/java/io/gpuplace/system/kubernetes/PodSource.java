package io.gpuplace.system.kubernetes;

import io.gpuplace.api.Json;
import io.gpuplace.api.internal.ServiceAccount;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;

/** Where the resident agent learns of its node's pods. */
public interface PodSource {
    /** Those that hold GPUs now. None on a node without a kubelet. */
    List<PodResources> list() throws IOException;

    /** Empty if there is no such pod, or we have no account with which to ask. */
    Optional<Pod> get(String namespace, String name) throws IOException;

    static PodSource ofThisNode(Map<String, String> environment) {
        return new Live(ServiceAccount.ofThisPod(environment).orElse(null));
    }

    /** The server is well, but one pod's document is not. Its user can make it as large as that. */
    final class UnreadablePodException extends IOException {
        private static final long serialVersionUID = 1;

        public UnreadablePodException(Throwable cause) {
            super("its answer is not a pod, or is over 4 MiB", cause);
        }
    }

    /** The kubelet's socket and the API server. */
    final class Live implements PodSource {
        private static final Duration TIMEOUT = Duration.ofSeconds(3);
        private static final int MAX_POD_BYTES = 4 << 20;

        private final @Nullable ServiceAccount account;
        private @Nullable SSLSocketFactory sockets;

        private Live(@Nullable ServiceAccount account) {
            this.account = account;
        }

        /** The socket is away while the kubelet restarts, but its folder stays. */
        @Override
        public List<PodResources> list() throws IOException {
            return Files.isExecutable(PodResources.SOCKET.resolveSibling(""))
                    ? PodResources.list(PodResources.SOCKET, TIMEOUT)
                    : List.of();
        }

        @Override
        public Optional<Pod> get(String namespace, String name) throws IOException {
            if (account == null) {
                return Optional.empty();
            }
            if (sockets == null) {
                sockets = account.trust().getSocketFactory();
            }
            URI address = account.server().resolve("/api/v1/namespaces/" + namespace + "/pods/" + name);
            var connection = (HttpsURLConnection) address.toURL().openConnection(Proxy.NO_PROXY);
            connection.setSSLSocketFactory(sockets);
            connection.setConnectTimeout((int) TIMEOUT.toMillis());
            connection.setReadTimeout((int) TIMEOUT.toMillis());
            connection.setRequestProperty("Accept", "application/json");
            connection.setRequestProperty("Authorization", "Bearer " + account.token());
            int status = connection.getResponseCode();
            if (status != HttpURLConnection.HTTP_OK) {
                connection.disconnect();
                if (status == HttpURLConnection.HTTP_NOT_FOUND) {
                    return Optional.empty();
                }
                throw new IOException("it answered with status " + status);
            }
            try (InputStream body = connection.getInputStream()) {
                return Optional.of(Json.read(body.readNBytes(MAX_POD_BYTES), Pod.class));
            } catch (RuntimeException malformed) {
                throw new UnreadablePodException(malformed);
            }
        }
    }
}
