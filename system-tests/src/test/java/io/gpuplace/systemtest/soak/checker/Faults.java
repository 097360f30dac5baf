package io.gpuplace.systemtest.soak.checker;

import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/** When each fault was inflicted, and for how long its traces may show. */
final class Faults {
    /** An agent that is held up for longer than this must mark an end as an estimate. */
    static final long MAX_LATE = 1000;

    /** A JVM follows its node's clock a second later, and an agent may date a thing by its sample before. */
    private static final long SKEW_LINGERS = 5000;

    /** An agent that starts again needs a while, so these leave time unmeasured until the next calm is over. */
    private static final List<String> AGENT_AWAY = List.of("kill-agent", "stop-agent");

    private final History history;
    private final Map<String, List<Entry>> conditions;

    Faults(History history) {
        this.history = history;
        conditions = history.all("condition").stream()
                .collect(Collectors.groupingBy(condition -> condition.text("what") + " " + condition.text("subject")));
    }

    /** The end of the first calm that began after a moment. By then every coordinator knows what was so at that moment. */
    long settled(long moment) {
        return history.all("calm").stream()
                .filter(calm -> calm.began() >= moment)
                .mapToLong(Entry::at)
                .min()
                .orElse(Long.MAX_VALUE / 2);
    }

    /** The end of the last calm before a moment, by which all earlier faults had run their course. */
    long lastSettled(long moment) {
        return history.all("calm").stream()
                .mapToLong(Entry::at)
                .filter(at -> at <= moment)
                .max()
                .orElse(0);
    }

    List<Entry> conditions(String what, String subject) {
        return conditions.getOrDefault(what + " " + subject, List.of());
    }

    /** Whether a coordinator that is asked in that span may still know of such a condition. */
    boolean mayShow(String what, String subject, long from, long until) {
        return conditions(what, subject).stream()
                .anyMatch(condition -> condition.began() <= until && from <= settled(condition.at()));
    }

    /** Whether the launch's node had that fault at some time in that span. */
    boolean overlaps(String fault, Entry launch, long from, long until) {
        long begun = times("fault", fault, launch).filter(at -> at <= until).count();
        long over = times("mended", fault, launch).filter(at -> at < from).count();
        return begun > over;
    }

    /** Whether the node's agent ran, and could read all of the launch's GPUs, all the time. */
    boolean wasSampled(Entry launch) {
        long from = lastSettled(launch.began());
        long until = settled(launch.at());
        return AGENT_AWAY.stream().noneMatch(fault -> overlaps(fault, launch, from, until))
                && launch.parts("holds").stream()
                        .flatMap(hold -> hold.texts("gpus").stream())
                        .noneMatch(gpu -> mayShow("lost", gpu, launch.began(), until));
    }

    /** Its times are by its node's clock, and so can't be judged if that was wrong. */
    boolean skewed(Entry launch) {
        return overlaps("skew-clock", launch, launch.began() - SKEW_LINGERS, latestEnd(launch, false));
    }

    /** Release 0.1.0 gives the time at which it noticed an end, and the coordinator must mark that as an estimate. */
    long latestEnd(Entry launch, boolean estimated) {
        return launch.flag("released") ? settled(launch.at()) : launch.at() + (estimated ? 0 : MAX_LATE);
    }

    private LongStream times(String kind, String fault, Entry launch) {
        return history.all(kind).stream()
                .filter(entry ->
                        entry.text("name").equals(fault) && entry.text("host").equals(launch.text("node")))
                .mapToLong(Entry::at);
    }
}
