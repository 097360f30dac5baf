package io.gpuplace.api;

import java.time.Instant;

/**
 * Says that something changed, so that a reader can fetch it again. New readings make no event.
 *
 * @param id grows, and is the same on every replica
 * @param kind one of the constants here, or one that a later version added
 * @param subject a job's id, a node's name or a GPU's UUID
 * @param change a job's state, a node's status, or what happened, such as {@code cordoned}
 */
public record Event(long id, String kind, String subject, String change, Instant at) {
    public static final String JOB = "job";
    public static final String NODE = "node";
    public static final String GPU = "gpu";
}
