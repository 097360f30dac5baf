package io.gpuplace.coordinator.node;

import java.util.concurrent.TimeUnit;

/**
 * A node as the coordinator last heard of it.
 *
 * @param version the revision of the last write that was more than readings
 */
public record NodeState(
        String name, long version, NodeMetadata metadata, NodeInventory inventory, NodeReadings readings) {
    private static final int MISSED_INTERVALS = 3;

    public boolean isSilent() {
        return metadata.silent();
    }

    NodeState with(NodeReadings newer) {
        return new NodeState(name, version, metadata, inventory, newer);
    }

    boolean isOlderThan(long otherVersion, long otherSequence) {
        return version != otherVersion ? version < otherVersion : readings.sequence() < otherSequence;
    }

    boolean isOlderThan(NodeState other) {
        return isOlderThan(other.version, other.readings.sequence());
    }

    /** Whether it has missed three reports, counting only from when the service could have taken them. */
    boolean isOverdue(long sinceTicks, long nowTicks) {
        long quietNanos = Math.min(nowTicks - sinceTicks, nowTicks - readings.heardAtTicks());
        return !isSilent() && quietNanos > timeoutNanos();
    }

    /** When it would be overdue at the earliest, if nothing more is heard of it. */
    long dueAtTicks() {
        return readings.heardAtTicks() + timeoutNanos();
    }

    private long timeoutNanos() {
        return TimeUnit.MILLISECONDS.toNanos(MISSED_INTERVALS * inventory.intervalMillis());
    }

    /** An agent goes on listing a GPU that has gone, but without a reading. */
    boolean canRead(String gpu) {
        return readings.gpuMemory(inventory.indexOf(gpu)) != null;
    }

    long bytes() {
        return inventory.bytes() + readings.bytes();
    }
}
