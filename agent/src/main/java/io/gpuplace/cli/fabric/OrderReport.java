package io.gpuplace.cli.fabric;

import io.gpuplace.api.internal.fabric.FabricTree;
import io.gpuplace.base.Text;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What {@code order --json} prints.
 *
 * @param domainCrossings null unless some node is in an NVLink domain
 * @param wholeGroups null without --group
 * @param unknown the nodes that the fabric lacks
 * @param leftOut null without --count
 */
record OrderReport(
        List<String> nodes,
        Change crossings,
        @Nullable Change domainCrossings,
        @Nullable Change wholeGroups,
        List<String> unknown,
        @Nullable List<LeftOut> leftOut) {
    /** In the order that was given, and in the new one. */
    record Change(int before, int after) {}

    record LeftOut(String node, String reason) {}

    static OrderReport of(
            FabricTree tree, List<String> before, List<String> after, int group, @Nullable List<LeftOut> leftOut) {
        boolean anyDomain = after.stream().map(tree::place).anyMatch(place -> place != null && place.domain() != null);
        return new OrderReport(
                after,
                new Change(tree.crossings(before), tree.crossings(after)),
                anyDomain ? new Change(tree.domainCrossings(before), tree.domainCrossings(after)) : null,
                group > 1 ? new Change(tree.wholeRuns(before, group), tree.wholeRuns(after, group)) : null,
                after.stream().filter(node -> tree.place(node) == null).toList(),
                leftOut);
    }

    /** What the order gained, in a sentence. */
    String summary(int group) {
        List<String> gains = new ArrayList<>();
        gains.add(Text.count(crossings.after(), "crossing") + " between leaves" + was(crossings));
        if (domainCrossings != null) {
            gains.add(domainCrossings.after() + " between NVLink domains" + was(domainCrossings));
        }
        if (wholeGroups != null) {
            gains.add(wholeGroups.after() + " of " + Text.count(nodes.size() / group, "group") + " whole"
                    + was(wholeGroups));
        }
        return Text.count(nodes.size(), "node") + ": " + String.join("; ", gains) + ".";
    }

    private static String was(Change change) {
        return change.before() == change.after() ? ", as before" : ", instead of " + change.before();
    }
}
