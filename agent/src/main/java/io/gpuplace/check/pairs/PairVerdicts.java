package io.gpuplace.check.pairs;

import io.gpuplace.base.Text;
import io.gpuplace.check.Measurements;
import io.gpuplace.check.RankGpu;
import io.gpuplace.check.ResultBuilder;
import io.gpuplace.check.WorkloadResult;
import io.gpuplace.check.pairs.PairEvidence.Suspicion;
import io.gpuplace.check.pairs.PairEvidence.Trial;
import io.gpuplace.check.pairs.Part.Host;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;

/** Puts the evidence of the pairs into verdicts and findings. */
final class PairVerdicts {
    private final ResultBuilder results;
    private final PairEvidence evidence;
    private final Map<String, List<RankGpu>> ranks;

    /** Those that may have spoilt data, though they were good in another pair. */
    private final Set<Host> inDoubt = new HashSet<>();

    PairVerdicts(ResultBuilder results, PairEvidence evidence, Map<String, List<RankGpu>> ranks) {
        this.results = results;
        this.evidence = evidence;
        this.ranks = ranks;
    }

    WorkloadResult outcome(List<Host> nodes) {
        evidence.suspicions().forEach(this::report);
        for (Host node : nodes) {
            if (evidence.isCleared(node) && !inDoubt.contains(node)) {
                gpusOf(node).forEach(results::pass);
            }
        }
        List<Trial> trials = evidence.trials();
        int rounds = trials.getLast().round();
        double median = Measurements.median(trials, Trial::rate);
        return results.outcome(
                Text.count(nodes.size(), "node") + " in " + Text.count(rounds, "round") + ", at a median of "
                        + Measurements.text(median) + " GB/s"
                        + (nodes.size() == 2 ? ", with no other pair to compare with" : ""),
                new Measurements()
                        .with("nodes", nodes.size())
                        .with("rounds", rounds)
                        .with("medianGBps", median)
                        .withTable("pairs", trials.stream().map(this::row).toList()));
    }

    private Measurements row(Trial trial) {
        return new Measurements()
                .with("round", trial.round())
                .with("node", trial.pair().one().name())
                .with("peer", trial.pair().other().name())
                .with("rateGBps", trial.rate())
                .with("result", trial.fault() != null ? "faulty" : evidence.isGood(trial) ? "good" : "slow");
    }

    private void report(Suspicion suspicion) {
        Optional<Trial> faulty = suspicion.trials().stream()
                .filter(trial -> trial.fault() != null)
                .findFirst();
        String seen = faulty.map(trial -> "between " + trial.pair().label() + ", " + trial.fault())
                .orElseGet(() -> slowness(suspicion.trials()));
        Host node = evidence.blamedNode(suspicion);
        List<Part> suspects = suspicion.suspects();
        if (node != null) {
            results.failNode(
                    gpusOf(node),
                    faulty.isPresent() ? "wrong-result" : "slow-node",
                    (faulty.isPresent() ? "fails" : "is slow") + " with each of its "
                            + suspicion.trials().size() + " partners: " + seen);
        } else if (faulty.isPresent()) {
            inDoubt.add(faulty.get().pair().one());
            inDoubt.add(faulty.get().pair().other());
            results.fail(seen + ". " + cause(suspects));
        } else if (suspects.size() == 1 && suspects.getFirst() instanceof Part.Uplink uplink) {
            results.warn("slow-uplink", uplink.label() + " is slow, and the nodes below it are not: " + seen + ".");
        } else {
            results.warn("slow-pair", seen + ". " + cause(suspects) + ".");
        }
    }

    private String slowness(List<Trial> trials) {
        List<String> rates = trials.stream()
                .map(trial -> trial.pair().label() + " reach " + Measurements.text(trial.rate()) + " GB/s")
                .toList();
        return Text.firstFew(rates, ", ") + ", where good pairs reach "
                + Measurements.text(evidence.usualRate(trials.getFirst().pair()));
    }

    private static String cause(List<Part> suspects) {
        return switch (suspects.size()) {
            case 0 -> "Both nodes were good in other pairs, so neither is blamed";
            case 1 -> "The likely cause is " + suspects.getFirst().label();
            default ->
                "The cause is one of "
                        + String.join(", ", suspects.stream().map(Part::label).toList())
                        + ", which these nodes can't tell apart";
        };
    }

    private List<RankGpu> gpusOf(Host node) {
        return Objects.requireNonNull(ranks.get(node.name()));
    }
}
