package io.gpuplace.monitor.rules;

import io.gpuplace.api.Finding;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Raises a finding once the rules have seen it for its whole delay, and clears it when they no longer do. */
public final class FindingTracker {
    private static final int MAX_CLEARED = 32;

    private final Map<Key, Instant> pendingSince = new HashMap<>();
    private final Deque<Finding> cleared = new ArrayDeque<>();
    private Map<Key, Finding> open = new LinkedHashMap<>();

    private record Key(
            String code, @Nullable String gpu, @Nullable Integer rank, String subject) {
        Key(Finding finding, String subject) {
            this(finding.code(), finding.gpu(), finding.rank(), subject);
        }
    }

    /** @param pending all that the rules see now */
    public void update(List<PendingFinding> pending, Instant now) {
        Set<Key> present = new HashSet<>();
        Map<Key, Finding> next = new LinkedHashMap<>();
        for (PendingFinding candidate : pending) {
            Key key = new Key(candidate.finding(), candidate.subject());
            present.add(key);
            Instant due = pendingSince.computeIfAbsent(key, _ -> now).plus(candidate.delay());
            Finding before = open.get(key);
            if (before != null || candidate.delay().isZero() || !now.isBefore(due)) {
                next.putIfAbsent(key, candidate.finding().during(before == null ? now : before.raisedAt(), null));
            }
        }
        pendingSince.keySet().retainAll(present);
        open.forEach((key, finding) -> {
            if (!next.containsKey(key)) {
                addCleared(finding.during(finding.raisedAt(), now));
            }
        });
        open = next;
    }

    /** Adds one that has been cleared to the history. */
    public void addCleared(Finding finding) {
        cleared.addLast(finding);
        if (cleared.size() > MAX_CLEARED) {
            cleared.removeFirst();
        }
    }

    public List<Finding> open() {
        return List.copyOf(open.values());
    }

    /** The last few, oldest first. */
    public List<Finding> cleared() {
        return List.copyOf(cleared);
    }
}
