package io.gpuplace.coordinator.node;

import java.time.Instant;

/** A node as the coordinator last heard of it. Immutable. */
public final class NodeState {
    private static final int MISSED_INTERVALS = 3;

    private final String name;
    private final long version;
    private final Facts facts;
    private final Layout layout;
    private final Sample sample;

    NodeState(String name, long version, Facts facts, Layout layout, Sample sample) {
        this.name = name;
        this.version = version;
        this.facts = facts;
        this.layout = layout;
        this.sample = sample;
    }

    public String name() {
        return name;
    }

    public Layout layout() {
        return layout;
    }

    public Sample sample() {
        return sample;
    }

    public boolean isSilent() {
        return facts.silent();
    }

    /** The revision of the last write that was more than readings. */
    long version() {
        return version;
    }

    Facts facts() {
        return facts;
    }

    NodeState with(Sample newer) {
        return new NodeState(name, version, facts, layout, newer);
    }

    boolean isNewerThan(NodeState other) {
        return version != other.version ? version > other.version : sample.sequence() > other.sample.sequence();
    }

    /** Whether it has missed three reports, counting only from when the service could have taken them. */
    boolean isOverdue(Instant upSince, Instant now) {
        long since = Math.max(upSince.toEpochMilli(), sample.receivedAt().toEpochMilli());
        return !isSilent() && now.toEpochMilli() - since > MISSED_INTERVALS * layout.intervalMillis();
    }

    long bytes() {
        return layout.bytes() + sample.bytes();
    }
}
