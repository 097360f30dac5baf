package io.gpuplace.monitor.collect;

import io.gpuplace.base.Line;
import io.gpuplace.monitor.rules.NodeFindings;
import io.gpuplace.monitor.store.AgentStore;
import io.gpuplace.monitor.store.Outbox;
import io.gpuplace.placement.claim.ClaimStore;
import io.gpuplace.system.node.LocalNode;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Counts the launches whose records were dropped before they could be reported, so that none goes missing in silence. */
public final class UnrecordedJobs implements Collector {
    private static final String FILE = "unrecorded";
    private static final Duration SHOWN_FOR = Duration.ofDays(1);

    private final AgentStore store;
    private final ClaimStore claims;
    private final Outbox outbox;
    /** By uid, how many dropped claims had been passed on before, or have been counted. */
    private final Map<String, Long> explained = new TreeMap<>();

    private long count;
    private Instant lastLoss = Instant.EPOCH;
    private String saved;

    public UnrecordedJobs(LocalNode node, AgentStore store, Outbox outbox) {
        this.store = store;
        this.outbox = outbox;
        claims = new ClaimStore(node.stateDirectory());
        var _ = store.read(FILE, this::parse);
        saved = text();
    }

    @Override
    public void collect(Sample sample) {
        long lost = outbox.takeDropped();
        sample.goneClaims.forEach((uid, gone) -> explained.merge(uid, gone, Long::sum));
        for (Map.Entry<String, Long> dropped : sample.droppedClaims.entrySet()) {
            lost += Math.max(0, dropped.getValue() - explained.getOrDefault(dropped.getKey(), 0L));
            explained.merge(dropped.getKey(), dropped.getValue(), Math::max);
        }
        if (!sample.goneClaims.isEmpty() || !sample.droppedClaims.isEmpty()) {
            // A claim can also go by being withdrawn, and a user can empty their folder.
            Map<String, Long> now = claims.ended().dropped();
            explained.replaceAll((uid, known) -> Math.min(known, now.getOrDefault(uid, 0L)));
            explained.values().removeIf(known -> known == 0);
        }
        if (lost > 0) {
            count += lost;
            lastLoss = sample.time;
        } else if (Duration.between(lastLoss, sample.time).abs().compareTo(SHOWN_FOR) > 0) {
            count = 0;
        }
        if (count > 0) {
            sample.raise(NodeFindings.jobsUnrecorded(count));
        }
    }

    private boolean parse(String text) {
        for (Line line : Line.parseAll(text)) {
            if (line.kind().equals("unrecorded")) {
                count = line.number("count");
                lastLoss = Instant.ofEpochMilli(line.number("at"));
            } else if (line.kind().equals("user")) {
                explained.put(line.text("uid"), line.number("explained"));
            }
        }
        return true;
    }

    private String text() {
        List<Line> lines = new ArrayList<>();
        lines.add(new Line("unrecorded").with("count", count).with("at", lastLoss.toEpochMilli()));
        explained.forEach(
                (uid, number) -> lines.add(new Line("user").with("uid", uid).with("explained", number)));
        return Line.write(lines);
    }

    public void save() {
        String text = text();
        if (!text.equals(saved)) {
            store.write(FILE, text);
        }
        saved = text;
    }
}
