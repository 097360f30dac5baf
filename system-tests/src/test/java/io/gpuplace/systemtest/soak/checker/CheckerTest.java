package io.gpuplace.systemtest.soak.checker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A small journal in which all is well, and single changes to it. The campaign plants breaches in the running site too. */
class CheckerTest {
    private static final String JOURNAL = """
            {kind: campaign, at: 0, version: 2, seed: 1, interval: 1000}
            {kind: write, key: cordon, value: old, began: 10, at: 20}
            {kind: write, key: cordon, value: new, began: 30, at: 40}
            {kind: read, key: cordon, value: old, from: c1, began: 35, at: 36}
            {kind: asked, id: a, at: 300}
            {kind: launch, id: a, node: n1, released: false, cluster: x, ranks: 1, queues: false, began: 100, at: 9100, status: 0, said: '', holds: [{rank: 0, from: 400, until: 9000, gpus: [A]}]}
            {kind: launch, id: b, node: n2, released: false, cluster: x, ranks: 1, queues: true, began: 8000, at: 9900, status: 0, said: '', holds: [{rank: 0, from: 9000, until: 9800, gpus: [A]}]}
            {kind: launch, id: c, node: n1, released: false, cluster: x, ranks: 1, queues: false, began: 500, at: 900, status: 125, said: 'A is held by a', holds: []}
            {kind: script, id: s, programs: 2, queues: true, at: 9900, said: '', holds: [{rank: 0, from: 9100, until: 9700, gpus: [C]}, {rank: 1, from: 9200, until: 9600, gpus: [D]}]}
            {kind: condition, cluster: x, what: cordoned, subject: B, began: 500, from: 600, until: 9000, at: 9100}
            {kind: condition, cluster: x, what: xid, subject: E, began: 6500, from: 6600, until: 7500, at: 7600}
            {kind: health, from: c1, node: n1, released: false, began: 3000, at: 3010, status: healthy, findings: [], gpus: {A: healthy, E: healthy}}
            {kind: health, from: c1, node: n1, released: false, began: 6700, at: 6710, status: unhealthy, findings: [], gpus: {E: unhealthy}}
            {kind: health, from: c2, node: n1, released: false, began: 6800, at: 6810, status: silent, findings: [], gpus: {E: silent}}
            {kind: summary, id: a, at: 5000, samples: 4, measured: {A: 4700}}
            {kind: summary, id: a, at: 5100, samples: 2, measured: {A: 2700}}
            {kind: why, id: a, began: 3000, at: 4000, verdict: progressing, summary: ''}
            {kind: intrusion, id: a, at: 3000, write: '', status: 201, named: root, user: root, states: [running, running], gpus: [A]}
            {kind: intrusion, id: a, at: 3100, write: '', status: 201, named: other, user: root, states: [lost, running], gpus: [A]}
            {kind: compared, at: 3000, document: faults, answers: [p, p], again: [p, p]}
            {kind: compared, at: 4000, document: jobs, answers: [p, q], again: [q, q]}
            {kind: exit, at: 1500, host: db, status: 1}
            {kind: view, cluster: x, from: c1, began: 2500, at: 2510, facts: {'node n1': silent}}
            {kind: view, cluster: x, from: c1, began: 5500, at: 5510, facts: {'job a': running, 'placed a/0 A': yes, 'seen a/0 A': yes, 'series a/0 A': yes, 'cordoned B': yes, 'noted cordoned B': yes}}
            {kind: calm, mended: 1000, began: 2000, at: 6000, viewers: {c1: x}}
            {kind: audit, at: 10000}
            {kind: read, key: cordon, value: new, from: c1, began: 10001, at: 10002}
            {kind: read, key: 'x jobs/a /state', value: finished, from: c1, began: 10001, at: 10002}
            {kind: read, key: 'x jobs/a 0', value: A, from: c1, began: 10001, at: 10002}
            {kind: read, key: 'x jobs/b /state', value: finished, from: c1, began: 10001, at: 10002}
            {kind: read, key: 'x jobs/b 0', value: A, from: c1, began: 10001, at: 10002}
            {kind: record, id: a, count: 1, stalls: [], held: 8810, used: 8800, measured: {A: 8800, 'rank 0': 8790}, started: 200, ended: 9010, estimated: false, ranks: [{rank: 0, started: 201, ended: 9011, estimated: false}]}
            {kind: record, id: b, count: 1, stalls: [], held: 0, used: 0, measured: {}, started: 8400, ended: 8400, estimated: true, ranks: [{rank: 0, started: 8401, ended: 8402, estimated: true}]}
            {kind: record, id: s, count: 2, stalls: []}
            {kind: sum, cluster: x, by: job, total: 8810, items: [{name: a, other: false, held: 8810}, {name: b, other: false, held: 0}]}
            {kind: sum, cluster: x, by: node, items: [{name: n1, other: false, held: 8811}], total: 8811}
            {kind: end, at: 11000}
            """;

    private static Verdict check(String journal) {
        // Bare words and those in single quotes are strings.
        return Checker.check(journal.replaceAll("'([^']*)'|\\b(?!true|false)([A-Za-z]\\w*)", "\"$1$2\"")
                .lines()
                .toList());
    }

    @Test
    void aSoundJournalPasses() {
        assertThat(check(JOURNAL).breaches()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            NO_WRITE_LOST   | value: new, from             | value: '', from                     | acknowledged as 'new'
            NO_WRITE_LOST   | began: 35, at: 36            | began: 45, at: 46                   | gave 'old'
            NO_WRITE_LOST   | new, from: c1, began: 10001  | new, from: c1, began: 50            | could not be read back
            ONE_HOLDER      | from: 9000, until: 9800      | from: 8999, until: 9800             | b/0 got A at 8999
            ONE_HOLDER      | from: 9000, until: 9800      | from: 8500, until: 8500             | which a/0 had until 9000
            ONE_HOLDER      | gpus: [D]                    | gpus: [C]                           | s/1 got C at 9200, which s/0 had
            NO_LAUNCH_WAITS | programs: 2                  | programs: 3                         | s did not start all
            NO_LAUNCH_WAITS | from: 400                    | from: 2400                          | 2100 ms after it had asked
            NO_LAUNCH_WAITS | queues: true, began: 8000    | queues: false, began: 6000          | b took 3000 ms
            NO_LAUNCH_WAITS | A is held by a               | the coordinator is away             | c did not start
            NO_LAUNCH_WAITS | false, began: 500            | true, began: 500                    | c did not start
            VIEWS_RECOVER   | began: 2500, at: 2510        | began: 5100, at: 5110               | shows node n1 as silent
            VIEWS_RECOVER   | 'job a': running             | 'job a': lost                       | shows job a as lost
            VIEWS_RECOVER   | 'job a': running             | 'job a': running, 'job c': running  | shows job c
            VIEWS_RECOVER   | 'placed a/0 A'               | 'placed a/0 B'                      | lacks placed a/0 A, shows placed a/0 B
            VIEWS_RECOVER   | , 'noted cordoned B': yes    | ""                                  | lacks noted cordoned B
            VIEWS_RECOVER   | began: 5500                  | began: 4500                         | c1 was not looked at
            VIEWS_RECOVER   | b /state', value: finished   | b /state', value: lost              | b/0 is not on record
            VIEWS_RECOVER   | host: db                     | host: n1                            | n1 ended by itself
            TRUE_RECORD     | id: a, count: 1              | id: a, count: 2                     | a is on record 2 times
            TRUE_RECORD     | id: b, count                 | id: d, count                        | b is on record 0 times
            TRUE_RECORD     | id: b, count                 | id: d, count                        | d is on record, and was never launched
            TRUE_RECORD     | id: s, count: 2              | id: s, count: 3                     | s is on record 3 times
            TRUE_RECORD     | started: 200                 | started: 500                        | a's start
            TRUE_RECORD     | started: 8400                | started: 5000                       | b's start
            TRUE_RECORD     | ended: 9010                  | ended: 10200                        | a's end
            TRUE_RECORD     | 8402, estimated: true        | 8402, estimated: false              | b/0's end
            TRUE_RECORD     | ended: 8400                  | ended: 9950                         | b's estimated end
            TRUE_RECORD     | ", ended: 8402"              | ""                                  | b/0 has no start or no end
            ONLY_HARDWARE_IS_UNWELL | A: healthy           | A: degraded                         | A of n1 as degraded
            ONLY_HARDWARE_IS_UNWELL | E: healthy           | E: unhealthy                        | E of n1 as unhealthy
            ONLY_HARDWARE_IS_UNWELL | status: healthy      | status: degraded                    | the whole of n1 as degraded
            FAULTS_STAND    | E: silent                    | E: healthy                          | c2 gave E of n1 as healthy
            FAULTS_STAND    | status: silent               | status: degraded                    | the whole of n1 as degraded
            TRUE_GPU_TIME   | held: 8810, used             | held: 17620, used                   | a's time held is 17620
            TRUE_GPU_TIME   | held: 8810, used             | held: 8000, used                    | a's time held is 8000
            TRUE_GPU_TIME   | name: b, other               | name: a, other                      | and [8810, 0] in the sums
            TRUE_GPU_TIME   | held: 8811                   | held: 9811                          | by node, item by item
            TRUE_GPU_TIME   | 8811                         | 9811                                | by node is 9811
            TRUE_GPU_TIME   | used: 8800                   | used: 4400                          | a's time used and idle
            TRUE_GPU_TIME   | A: 8800                      | A: 17600                            | measured on A is 17600
            TRUE_GPU_TIME   | 8790                         | 6000                                | measured of rank 0 is 6000
            TRUE_GPU_TIME   | "measured: {}"               | "measured: {F: 900}"                | b was measured on F
            NO_SUMMARY_LOST | A: 4700                      | A: 8900                             | a had 8900 ms of A
            NO_FALSE_STALL  | verdict: progressing         | verdict: hung                       | why said of a
            NO_FALSE_STALL  | "2, stalls: []"              | "2, stalls: [{at: 3000}]"           | s was called stalled
            USERS_KEPT_APART | [running, running]          | [running, finished]                 | [running, finished]
            USERS_KEPT_APART | [lost, running]             | [running, running]                  | its id named other's job
            USERS_KEPT_APART | running], gpus: [A]         | running], gpus: [B]                 | and on [B]
            REPLICAS_AGREE  | again: [q, q]                | again: [p, q]                       | differed on jobs
            """)
    void eachBreachIsFoundAndBreaksNoOtherPromise(Promise promise, String sound, String broken, String message) {
        Verdict verdict = check(JOURNAL.replace(sound, broken));

        assertThat(verdict.breaches()).containsOnlyKeys(promise);
        assertThat(verdict.breachesOf(promise)).anyMatch(breach -> breach.contains(message));
    }

    @Test
    void loadExcusesALateViewButNotTheLastOneNorAWaitForAnAnswer() {
        String loaded = JOURNAL + "{kind: load, began: 0, at: 11000, share: 0.1}\n";

        assertThat(check(loaded.replace("began: 2500, at: 2510", "began: 5100, at: 5110"))
                        .breaches())
                .isEmpty();
        assertThat(check(loaded.replace("'job a': running, ", "")).breaches()).containsOnlyKeys(Promise.VIEWS_RECOVER);
        assertThat(check(loaded.replace("from: 400", "from: 2400")).breaches())
                .containsOnlyKeys(Promise.NO_LAUNCH_WAITS);
    }

    @Test
    void aSkewedClockExcusesOnlyItsOwnNodesTimesWhileItLasts() {
        String wrong = JOURNAL.replace("started: 8400", "started: 99999");
        String skew = "{kind: fault, name: 'skew-clock', host: n2, at: 1000}\n";

        assertThat(check(wrong + skew).breaches()).isEmpty();
        assertThat(check(wrong + skew.replace("n2", "n3")).breaches()).containsOnlyKeys(Promise.TRUE_RECORD);
        assertThat(check(wrong + skew + skew.replace("fault", "mended")).breaches())
                .containsOnlyKeys(Promise.TRUE_RECORD);
    }

    @Test
    void aFullDiskExcusesOnlyTheMissingStartOfARankThatArrivedMeanwhile() {
        String unnoted = JOURNAL.replace("started: 8401, ", "");
        String full = "{kind: fault, name: 'fill-disk', host: n2, at: 1000}\n";

        assertThat(check(unnoted + full).breaches()).isEmpty();
        assertThat(List.of(
                        unnoted,
                        unnoted + full.replace("n2", "n3"),
                        unnoted + full.replace("1000", "10500"),
                        unnoted + full + full.replace("fault", "mended"),
                        unnoted.replace("ended: 8402, ", "") + full,
                        unnoted.replace("ended: 8402", "ended: 9950") + full,
                        JOURNAL.replace("started: 8401", "started: 5000") + full))
                .allSatisfy(journal -> assertThat(check(journal).breaches()).containsOnlyKeys(Promise.TRUE_RECORD));
    }

    @Test
    void aFullDiskDoesNotExcuseTheMissingStartOfARankThatWasSampled() {
        String sampled = JOURNAL.replace("started: 8401, ", "").replace("interval: 1000", "interval: 200")
                + "{kind: fault, name: 'fill-disk', host: n2, at: 1000}\n";
        String killed = "{kind: fault, name: 'kill-agent', host: n2, at: 9950}\n";
        String paused = "{kind: fault, name: 'pause-service', host: n2, at: 8500}\n";

        assertThat(check(sampled).breaches()).containsOnlyKeys(Promise.TRUE_RECORD);
        assertThat(check(sampled + killed).breaches()).isEmpty();
        assertThat(check(sampled + paused).breaches()).isEmpty();
    }

    @Test
    void aReleasedNodeMayNoticeAnEndLateButMustNotPassThatOffAsTrue() {
        String released = JOURNAL.replace("n2, released: false", "n2, released: true");
        String late = released.replace("started: 8401, ended: 8402", "ended: 12000");

        assertThat(check(late).breaches()).isEmpty();
        assertThat(check(late.replace("12000, estimated: true", "12000, estimated: false"))
                        .breaches())
                .containsOnlyKeys(Promise.TRUE_RECORD);
    }

    @Test
    void aFaultExplainsAnAnswerOnlyUntilTheNextCalmIsOver() {
        String hang =
                "{kind: condition, cluster: x, what: hung, subject: a, began: 700, from: 800, until: 900, at: 950}\n";
        String hung = JOURNAL.replace("verdict: progressing", "verdict: hung") + hang;

        assertThat(check(hung).breaches()).isEmpty();
        assertThat(check(hung.replace("id: a, began: 3000, at: 4000", "id: a, began: 6001, at: 7000"))
                        .breaches())
                .containsOnlyKeys(Promise.NO_FALSE_STALL);
    }

    @Test
    void noRankMayStartOnAFaultyGpu() {
        String fault =
                "{kind: condition, cluster: x, what: lost, subject: A, began: 7000, from: 7100, until: 9500, at: 9600}\n";

        assertThat(check(JOURNAL + fault).breachesOf(Promise.FAULTS_STAND)).containsExactly("b was given the faulty A");
    }

    @Test
    void aJournalWithoutEvidenceOrWithoutAnEndDoesNotPass() {
        String header = JOURNAL.lines().findFirst().orElseThrow();

        assertThat(check(header + "\n{kind: end, at: 1}").breaches()).containsOnlyKeys(Promise.values());
        assertThatThrownBy(() -> check(header)).hasMessageContaining("did not run to its end");
    }
}
