package io.gpuplace.systemtest.soak.checker;

import java.util.List;
import java.util.Map;

/**
 * Holds the coordinators' records to what the ranks said of themselves. A rank really ended after its last sign of life,
 * and before its launch was seen to be over. A true end lies between the two, and an estimate no later.
 */
final class Records {
    /** Times are rounded, and carried from one clock to another. */
    static final long ROUNDING = 20;

    private final History history;
    private final Faults faults;
    private final Verdict verdict;
    private int seen;
    private int estimated;
    private int skewed;
    private long latest;

    private Records(History history, Faults faults, Verdict verdict) {
        this.faults = faults;
        this.history = history;
        this.verdict = verdict;
    }

    static void check(History history, Faults faults, Verdict verdict) {
        new Records(history, faults, verdict).check();
    }

    private void check() {
        Map<String, Entry> records = history.byId("record");
        for (Entry launch : history.all("launch")) {
            String id = launch.text("id");
            Entry record = records.remove(id);
            long count = record == null ? 0 : record.number("count");
            // A claim may be on record though its rank never came.
            if (count > 1 || (count == 0 && !launch.parts("holds").isEmpty())) {
                breach(id + " is on record " + count + " times");
            } else if (record != null && faults.skewed(launch)) {
                skewed++;
            } else if (record != null && !launch.parts("holds").isEmpty()) {
                checkTimes(launch, record);
            }
        }
        // A script may make several launches under its id.
        for (Entry script : history.all("script")) {
            Entry record = records.remove(script.text("id"));
            long count = record == null ? 0 : record.number("count");
            if (count > script.number("programs")
                    || (count == 0 && !script.parts("holds").isEmpty())) {
                breach(script.text("id") + " is on record " + count + " times");
            }
        }
        records.keySet().forEach(id -> breach(id + " is on record, and was never launched"));
        verdict.evidence(
                Promise.TRUE_RECORD,
                seen,
                "%d ranks' ends were seen, at most %d ms after their last sign of life, and %d estimated; %d launches had a skewed clock."
                        .formatted(seen, latest, estimated, skewed));
    }

    private void checkTimes(Entry launch, Entry record) {
        List<Entry> holds = launch.parts("holds");
        long from = holds.stream().mapToLong(hold -> hold.number("from")).min().orElseThrow();
        long until =
                holds.stream().mapToLong(hold -> hold.number("until")).max().orElseThrow();
        checkTimes(launch.text("id"), launch, record, from, until);
        for (Entry hold : holds) {
            String name = launch.text("id") + "/" + hold.text("rank");
            Entry rank = record.parts("ranks").stream()
                    .filter(each -> each.number("rank") == hold.number("rank"))
                    .findAny()
                    .orElse(null);
            if (rank == null) {
                breach(name + " is not on record");
                continue;
            }
            if (mayLackItsStart(launch, hold, rank)) {
                requireWithin(
                        name + "'s estimated end",
                        rank.number("ended"),
                        launch.began(),
                        faults.latestEnd(launch, true));
            } else {
                checkTimes(name, launch, rank, hold.number("from"), hold.number("until"));
            }
            if (isEstimate(rank)) {
                estimated++;
            } else if (rank.json().has("ended")) {
                seen++;
                latest = Math.max(latest, rank.number("ended") - hold.number("until"));
            }
        }
    }

    /** @param from its first sign of life, and {@code until} its last */
    private void checkTimes(String name, Entry launch, Entry recorded, long from, long until) {
        if (!recorded.json().has("started") || !recorded.json().has("ended")) {
            breach(name + " has no start or no end");
            return;
        }
        long started = recorded.number("started");
        requireWithin(name + "'s start", started, launch.began(), from);
        if (isEstimate(recorded)) {
            requireWithin(name + "'s estimated end", recorded.number("ended"), started, faults.latestEnd(launch, true));
        } else {
            requireWithin(name + "'s end", recorded.number("ended"), until, launch.at() + Faults.MAX_LATE);
        }
    }

    /** Release 0.1.0 gives no rank a start, and on a full disk only a sample can. */
    private boolean mayLackItsStart(Entry launch, Entry hold, Entry rank) {
        boolean sampled = faults.wasSampled(launch)
                && !faults.overlaps("pause-service", launch, hold.number("from"), hold.number("until"))
                && hold.number("until") - hold.number("from")
                        >= 3 * history.header().number("interval");
        return !rank.json().has("started")
                && rank.json().has("ended")
                && isEstimate(rank)
                && (launch.flag("released")
                        || (!sampled && faults.overlaps("fill-disk", launch, launch.began(), hold.number("from"))));
    }

    private static boolean isEstimate(Entry recorded) {
        return recorded.json().required("estimated").asBoolean();
    }

    private void requireWithin(String what, long time, long from, long until) {
        if (time < from - ROUNDING || time > until + ROUNDING) {
            breach("%s is on record as %d, outside %d to %d".formatted(what, time, from, until));
        }
    }

    private void breach(String text) {
        verdict.breach(Promise.TRUE_RECORD, text);
    }
}
