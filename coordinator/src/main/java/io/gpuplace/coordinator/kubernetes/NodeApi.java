package io.gpuplace.coordinator.kubernetes;

import io.gpuplace.api.internal.ServiceAccount;
import java.io.IOException;
import java.net.http.HttpClient;
import java.time.Duration;
import java.time.InstantSource;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.http.MediaType;
import org.springframework.http.client.JdkClientHttpRequestFactory;
import org.springframework.web.client.RestClient;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;

/** Writes a node's taint, condition and event. Each patch names the version that it read, so it undoes nobody's change. */
final class NodeApi {
    private static final String TAINT = "gpuplace.io/unavailable";
    private static final String CONDITION = "GPUsUnavailable";
    private static final MediaType PATCH = MediaType.valueOf("application/strategic-merge-patch+json");
    private static final Duration TIMEOUT = Duration.ofSeconds(10);

    private final RestClient client;
    private final InstantSource clock;

    NodeApi(ServiceAccount account, InstantSource clock) throws IOException {
        this.clock = clock;
        var requests = new JdkClientHttpRequestFactory(HttpClient.newBuilder()
                .sslContext(account.trust())
                .connectTimeout(TIMEOUT)
                .build());
        requests.setReadTimeout(TIMEOUT);
        client = RestClient.builder()
                .baseUrl(account.server().resolve("/api/v1"))
                .requestFactory(requests)
                .requestInterceptor((request, body, next) -> {
                    request.getHeaders().setBearerAuth(account.token());
                    return next.execute(request, body);
                })
                .build();
    }

    /** @param taints false to leave the node's taints alone */
    void mark(String name, NodeMark mark, boolean taints) {
        JsonNode node = Objects.requireNonNull(
                client.get().uri("/nodes/{name}", name).retrieve().body(JsonNode.class));
        setCondition(name, taints ? setTaint(name, node, mark.taintValue()) : node, mark);
    }

    /** Returns the node as it is now. */
    private JsonNode setTaint(String name, JsonNode node, @Nullable String value) {
        JsonNode old = find(node.at("/spec/taints"), "key", TAINT);
        if (Objects.equals(old.path("value").asString(null), value)) {
            return node;
        }
        List<Object> taints = new ArrayList<>(node.at("/spec/taints")
                .valueStream()
                .filter(taint -> !taint.equals(old))
                .toList());
        if (value != null) {
            taints.add(Map.of("key", TAINT, "value", value, "effect", "NoSchedule"));
        }
        return patch("/nodes/{name}", name, node, "spec", Map.of("taints", taints));
    }

    private void setCondition(String name, JsonNode node, NodeMark mark) {
        JsonNode old = find(node.at("/status/conditions"), "type", CONDITION);
        if (old.path("message").asString("").equals(mark.message())) {
            return;
        }
        String now = clock.instant().truncatedTo(ChronoUnit.SECONDS).toString();
        String oldStatus = old.path("status").asString("");
        Map<String, String> condition = Map.of(
                "type",
                CONDITION,
                "status",
                mark.reason().status,
                "reason",
                mark.reason().title,
                "message",
                mark.message(),
                "lastHeartbeatTime",
                now,
                "lastTransitionTime",
                oldStatus.equals(mark.reason().status)
                        ? old.path("lastTransitionTime").asString(now)
                        : now);
        var _ = patch("/nodes/{name}/status", name, node, "status", Map.of("conditions", List.of(condition)));

        // Of several replicas, only the one whose patch was taken comes here.
        boolean unavailable = mark.reason().status.equals("True");
        if (unavailable || oldStatus.equals("True")) {
            client.post()
                    .uri("/namespaces/default/events")
                    .contentType(MediaType.APPLICATION_JSON)
                    .body(Map.of(
                            "metadata",
                            Map.of("generateName", "gpuplace-"),
                            // The kubelet too gives the name for the uid, and kubectl looks for that.
                            "involvedObject",
                            Map.of("kind", "Node", "name", name, "uid", name),
                            "type",
                            unavailable ? "Warning" : "Normal",
                            "reason",
                            "GPUs" + mark.reason().title,
                            "message",
                            mark.message(),
                            "source",
                            Map.of("component", "gpuplace"),
                            "firstTimestamp",
                            now,
                            "lastTimestamp",
                            now))
                    .retrieve()
                    .toBodilessEntity();
        }
    }

    private JsonNode patch(String path, String name, JsonNode node, String part, Map<String, ?> change) {
        return Objects.requireNonNull(client.patch()
                .uri(path, name)
                .contentType(PATCH)
                .body(Map.of("metadata", Map.of("resourceVersion", node.at("/metadata/resourceVersion")), part, change))
                .retrieve()
                .body(JsonNode.class));
    }

    private static JsonNode find(JsonNode list, String field, String value) {
        return list.valueStream()
                .filter(item -> item.path(field).asString("").equals(value))
                .findFirst()
                .orElse(MissingNode.getInstance());
    }
}
