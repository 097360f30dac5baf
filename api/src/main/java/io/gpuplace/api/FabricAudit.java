package io.gpuplace.api;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How a launch's nodes lie on the fabric. They form a ring in the order of their first ranks, as NCCL joins them.
 *
 * @param crossings between leaf groups; null unless every rank's node is known, and some are in the fabric
 * @param domainCrossings the same between NVLink domains; null also if no node is in one
 * @param command what would launch the same nodes in the best order, if that is a better one
 * @param leaves in the fabric's order
 * @param unknown the nodes that the fabric lacks, which are not counted; none if there is no fabric
 * @param findings {@code ranks-scattered}, or none
 */
public record FabricAudit(
        @Nullable Crossings crossings,
        @Nullable Crossings domainCrossings,
        @Nullable String command,
        List<Leaf> leaves,
        List<String> unknown,
        List<Finding> findings) {
    public static final FabricAudit NONE = new FabricAudit(null, null, null, List.of(), List.of(), List.of());

    public FabricAudit {
        leaves = Lists.copyOrEmpty(leaves);
        unknown = Lists.copyOrEmpty(unknown);
        findings = Lists.copyOrEmpty(findings);
    }

    /**
     * Counted round the ring, from the last node to the first too.
     *
     * @param fewest in the order that {@code gpuplace order} gives the same nodes
     */
    public record Crossings(int actual, int fewest) {}

    /**
     * The leaf switches that some nodes share.
     *
     * @param parent the switches that join it to other leaves
     * @param nodes in the ring's order
     */
    public record Leaf(String name, @Nullable String parent, List<Member> nodes) {
        public Leaf {
            nodes = Lists.copyOrEmpty(nodes);
        }
    }

    /**
     * One of the launch's nodes.
     *
     * @param position its place in the ring of the nodes that the fabric has, from 0
     */
    public record Member(
            String node,
            int position,
            int firstRank,
            @Nullable String domain) {}
}
