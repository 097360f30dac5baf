package io.gpuplace.monitor.rules;

import io.gpuplace.api.Finding;
import io.gpuplace.api.GpuReading;
import io.gpuplace.api.Status;
import java.util.List;
import java.util.Optional;
import java.util.function.ToIntFunction;
import java.util.stream.Stream;

/**
 * A GPU's PCIe link, NVLinks and NVLink fabric. Sound cloud machines give a card half of its lanes, and some NVLinks are
 * never wired. So a link is judged by what it had before, and by the node's other GPUs of the same model.
 */
final class LinkRules {
    private final GpuFacts facts;
    private final List<GpuFacts.Links> peers;

    private LinkRules(GpuFacts facts, List<GpuFacts> all) {
        this.facts = facts;
        peers = all.stream()
                .filter(other -> !other.gpu().equals(facts.gpu())
                        && other.gpu().model().equals(facts.gpu().model()))
                .map(GpuFacts::links)
                .toList();
    }

    static List<Finding> of(GpuFacts gpu, List<GpuFacts> all) {
        LinkRules rules = new LinkRules(gpu, all);
        return Stream.of(rules.lanes(), rules.generation(), rules.nvlinks(), rules.fabric())
                .flatMap(Optional::stream)
                .toList();
    }

    private Optional<Finding> lanes() {
        GpuReading.Pcie link = facts.links().pcie();
        if (link == null || link.width() == null || link.maxWidth() == null) {
            return Optional.empty();
        }
        int expected = Math.min(link.maxWidth(), usual(GpuFacts.Links::bestLanes));
        return link.width() >= expected
                ? Optional.empty()
                : Optional.of(facts.warning(
                        "pcie-narrow",
                        "has " + link.width() + " PCIe lanes, where "
                                + (facts.links().bestLanes() >= expected ? "it had " : "its peers have ") + expected
                                + ". Reseat the card or its riser."));
    }

    /** A guest may not see that its host's switch is a generation older than the card, so that much is allowed for. */
    private Optional<Finding> generation() {
        GpuReading.Pcie link = facts.links().pcie();
        if (link == null || link.generation() == null || link.maxGeneration() == null) {
            return Optional.empty();
        }
        int expected =
                Math.clamp(usual(GpuFacts.Links::bestGeneration), link.maxGeneration() - 1, link.maxGeneration());
        return link.generation() >= expected
                ? Optional.empty()
                : Optional.of(facts.warning(
                        "pcie-slow",
                        "runs its PCIe link at generation " + link.generation() + " of " + link.maxGeneration()
                                + " under load. Reseat the card or its riser, and see the firmware's settings."));
    }

    /** The best that this GPU has had, or that at least half of its peers have. */
    private int usual(ToIntFunction<GpuFacts.Links> best) {
        int[] known = peers.stream()
                .mapToInt(best)
                .filter(value -> value > 0)
                .sorted()
                .toArray();
        return Math.max(best.applyAsInt(facts.links()), known.length == 0 ? 0 : known[known.length / 2]);
    }

    /** Beside bridged pairs, a card may well have no link at all. On a switch, all are wired alike. */
    private Optional<Finding> nvlinks() {
        GpuReading.NvLinks links = facts.reading().nvlinks();
        if (links == null) {
            return Optional.empty();
        }
        int expected = facts.links().maxNvLinks();
        for (GpuFacts.Links peer : peers) {
            if (links.active() > 0 || peer.switched()) {
                expected = Math.max(expected, peer.maxNvLinks());
            }
        }
        return links.active() >= expected
                ? Optional.empty()
                : Optional.of(facts.warning(
                        "nvlink-down",
                        "has " + links.active() + " of " + expected
                                + " NVLinks up. See nvidia-smi nvlink --status, and reset it when it is free."));
    }

    /** CUDA refuses to start on a GPU whose registration has not succeeded. */
    private Optional<Finding> fabric() {
        GpuReading.NvLinkFabric fabric = facts.reading().nvlinkFabric();
        if (fabric == null) {
            return Optional.empty();
        }
        String why = (fabric.problem() == null ? "" : ": " + fabric.problem())
                + ". See that nvidia-fabricmanager runs, and read its log.";
        if (fabric.state().equals("failed")) {
            return Optional.of(facts.critical("fabric-failed", "could not register with the NVLink fabric" + why));
        }
        if (!fabric.state().equals("completed")) {
            return Optional.of(
                    facts.critical("fabric-unregistered", "has not registered with the NVLink fabric" + why));
        }
        if (Status.UNHEALTHY.equals(fabric.health())) {
            return Optional.of(facts.critical("fabric-failed", "has an unhealthy NVLink fabric" + why));
        }
        return Status.DEGRADED.equals(fabric.health())
                ? Optional.of(facts.warning("fabric-degraded", "has a degraded NVLink fabric" + why))
                : Optional.empty();
    }
}
