package io.gpuplace.coordinator.kubernetes;

import com.github.benmanes.caffeine.cache.Ticker;
import io.gpuplace.coordinator.node.NodeRegistry;
import java.io.IOException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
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
    private static final Duration ROUND = Duration.ofSeconds(5);

    private final NodeRegistry registry;
    private final NodeMarking marking;
    private final NodeApi api;
    private final Ticker ticker;
    private final Map<String, Written> written = new HashMap<>();
    private boolean isFailing;

    private enum Result {
        TAKEN,
        NO_SUCH_NODE,
        CONFLICT,
        FAILED
    }

    private record Written(NodeMark mark, Result result, long nanos) {}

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
        SortedMap<String, NodeMark> wanted = new TreeMap<>();
        registry.all().forEach(node -> wanted.put(node.name(), NodeMark.of(registry.healthOf(node))));
        update(wanted);
    }

    /** Writes the marks that are due, until one fails or the round's time is up. */
    void update(SortedMap<String, NodeMark> wanted) {
        limitTaints(wanted);
        written.keySet().forEach(node -> wanted.putIfAbsent(node, NodeMark.REMOVED));

        // At a start every node is due, and the sick ones must not wait for the rest. Nor may any wait for one that
        // always fails.
        long now = ticker.read();
        List<Map.Entry<String, NodeMark>> due = wanted.entrySet().stream()
                .filter(node -> isDue(node.getKey(), node.getValue()))
                .sorted(Comparator.comparingLong((Map.Entry<String, NodeMark> node) -> failedAt(node.getKey(), now))
                        .thenComparing(node -> !node.getValue().tainted()))
                .toList();
        try {
            due.stream()
                    .takeWhile(_ -> ticker.read() - now < ROUND.toNanos())
                    .forEach(node -> write(node.getKey(), node.getValue()));
            isFailing = false;
        } catch (RestClientException failure) {
            if (!isFailing) {
                LOG.warn("The nodes' health does not reach Kubernetes, and is sent again: {}", failure.getMessage());
            }
            isFailing = true;
        }
    }

    /**
     * A fault on many nodes at once is more likely ours, or the driver's, and must not close the cluster. Nodes go by
     * their names, so that all replicas choose the same. Those that Kubernetes lacks don't count.
     */
    private void limitTaints(SortedMap<String, NodeMark> wanted) {
        long nodes = wanted.keySet().stream().filter(this::mayExist).count();
        long room = Math.max(1, nodes * marking.maxTaintedPercent() / 100);
        for (Map.Entry<String, NodeMark> node : wanted.entrySet()) {
            if (!marking.taints()) {
                node.setValue(node.getValue().withoutTaint(""));
            } else if (node.getValue().isTaintedForFault() && mayExist(node.getKey()) && --room < 0) {
                node.setValue(node.getValue().withoutTaint("Not tainted, since too many nodes are. "));
            }
        }
    }

    private boolean mayExist(String node) {
        Written last = written.get(node);
        return last == null || last.result() != Result.NO_SUCH_NODE;
    }

    /** In nanoseconds from now, and before any other time if the node's last write did not fail. */
    private long failedAt(String node, long now) {
        Written last = written.get(node);
        return last != null && last.result() == Result.FAILED ? last.nanos() - now : Long.MIN_VALUE;
    }

    /** A write that broke off may have left its taint, whatever the node's mark was before. */
    private boolean isDue(String node, NodeMark mark) {
        Written last = written.get(node);
        return last == null
                || last.result() == Result.CONFLICT
                || last.result() == Result.FAILED
                || !last.mark().equals(mark)
                || ticker.read() - last.nanos() > (mark.tainted() ? RECHECK_TAINTED : RECHECK_OTHERS).toNanos();
    }

    private void write(String node, NodeMark mark) {
        Result result = Result.FAILED;
        try {
            api.mark(node, mark, marking.taints());
            result = Result.TAKEN;
        } catch (HttpClientErrorException.Conflict _) {
            // The kubelet or another replica wrote first. The next round reads the node again.
            result = Result.CONFLICT;
        } catch (HttpClientErrorException.NotFound | HttpClientErrorException.BadRequest _) {
            // One coordinator may also serve nodes outside Kubernetes, under any names.
            result = Result.NO_SUCH_NODE;
        } finally {
            written.put(node, new Written(mark, result, ticker.read()));
        }
        if (mark.equals(NodeMark.REMOVED) && result != Result.CONFLICT) {
            written.remove(node);
        }
    }
}
