package io.gpuplace.coordinator.kubernetes;

import com.github.benmanes.caffeine.cache.Ticker;
import io.gpuplace.coordinator.node.NodeRegistry;
import java.io.IOException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.web.client.HttpClientErrorException;
import org.springframework.web.client.RestClientException;

/** Keeps each node's condition and taint in Kubernetes in line with its health. Every replica does, to the same effect. */
public final class NodeMarker {
    private static final Logger LOG = LoggerFactory.getLogger(NodeMarker.class);

    /** After these a mark is looked at again, in case someone has changed it or the node was made anew. */
    private static final Duration RECHECK_TAINTED = Duration.ofMinutes(1);

    private static final Duration RECHECK_OTHERS = Duration.ofHours(1);

    private final NodeRegistry registry;
    private final NodeMarking marking;
    private final NodeApi api;
    private final Ticker ticker;
    private final Map<String, Written> written = new HashMap<>();
    private @Nullable String lastFailure;

    private record Written(NodeMark mark, long nanos) {}

    /** @throws IOException if the account's certificate can't be read */
    public NodeMarker(NodeRegistry registry, NodeMarking marking, InstantSource clock, Ticker ticker)
            throws IOException {
        this.registry = registry;
        this.marking = marking;
        this.ticker = ticker;
        api = new NodeApi(marking.account(), clock);
    }

    @Scheduled(initialDelayString = "2s", fixedDelayString = "2s")
    public void run() {
        Map<String, NodeMark> wanted = new TreeMap<>();
        registry.all().forEach(node -> wanted.put(node.name(), NodeMark.of(registry.healthOf(node))));
        limitTaints(wanted, marking);
        written.keySet().forEach(node -> wanted.putIfAbsent(node, NodeMark.REMOVED));

        // At a start every node is due, and the sick ones must not wait for the rest.
        long deadline = ticker.read() + Duration.ofSeconds(5).toNanos();
        try {
            wanted.entrySet().stream()
                    .filter(node -> isDue(node.getKey(), node.getValue()))
                    .sorted(Comparator.comparing(node -> !node.getValue().tainted()))
                    .toList()
                    .stream()
                    .takeWhile(_ -> ticker.read() - deadline < 0)
                    .forEach(node -> write(node.getKey(), node.getValue()));
            lastFailure = null;
        } catch (RestClientException failure) {
            if (!Objects.equals(lastFailure, failure.getMessage())) {
                LOG.warn("The nodes' health does not reach Kubernetes, and is sent again: {}", failure.getMessage());
            }
            lastFailure = failure.getMessage();
        }
    }

    /**
     * A fault on many nodes at once is more likely ours, or the driver's, and must not close the cluster. Nodes go by
     * their names, so that all replicas choose the same.
     */
    static void limitTaints(Map<String, NodeMark> wanted, NodeMarking marking) {
        long room = Math.max(1, (long) wanted.size() * marking.maxTaintedPercent() / 100);
        for (Map.Entry<String, NodeMark> node : wanted.entrySet()) {
            if (!marking.taints()) {
                node.setValue(node.getValue().withoutTaint(""));
            } else if (node.getValue().isTaintedForFault() && --room < 0) {
                node.setValue(node.getValue().withoutTaint("Not tainted, since too many nodes are. "));
            }
        }
    }

    private boolean isDue(String node, NodeMark mark) {
        Written last = written.get(node);
        return last == null
                || !last.mark().equals(mark)
                || ticker.read() - last.nanos() > (mark.tainted() ? RECHECK_TAINTED : RECHECK_OTHERS).toNanos();
    }

    private void write(String node, NodeMark mark) {
        try {
            api.mark(node, mark, marking.taints());
        } catch (HttpClientErrorException.Conflict _) {
            // The kubelet or another replica wrote first. The next round reads the node again.
            return;
        } catch (HttpClientErrorException.NotFound | HttpClientErrorException.BadRequest _) {
            // One coordinator may also serve nodes outside Kubernetes, under any names.
        }
        if (mark.equals(NodeMark.REMOVED)) {
            written.remove(node);
        } else {
            written.put(node, new Written(mark, ticker.read()));
        }
    }
}
