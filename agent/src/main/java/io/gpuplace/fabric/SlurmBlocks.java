package io.gpuplace.fabric;

import io.gpuplace.api.Fabric;
import io.gpuplace.base.Refusal;
import io.gpuplace.base.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;

/** One of Slurm's block topologies: blocks of nodes, which are paired into larger ones in the order of the file. */
final class SlurmBlocks {
    /** The numbers of blocks that Slurm puts together where no sizes are given. */
    private static final List<Integer> DEFAULT_WIDTHS = List.of(2, 4, 8, 16);

    private final SwitchHierarchy blocks = new SwitchHierarchy();
    private final SortedSet<Integer> sizes = new TreeSet<>();

    void declare(String name, List<String> nodes, String line) {
        blocks.declare(name, nodes, List.of(), line);
    }

    void addSize(String text) {
        int size = Text.natural(text).orElse(0);
        if (size == 0) {
            throw Refusal.invalid("a block size", text, "a number of nodes");
        }
        sizes.add(size);
        for (int larger : sizes) {
            int ratio = larger / sizes.first();
            if (larger % sizes.first() != 0 || Integer.bitCount(ratio) != 1 || ratio > 1 << Fabric.MAX_LEVEL) {
                throw Refusal.badInput("the block size " + larger + " is not " + sizes.first()
                        + " times a power of two, up to " + (1 << Fabric.MAX_LEVEL) + ".");
            }
        }
    }

    /** For a file that also has a tree of switches. */
    List<Fabric.Domain> asDomains() {
        return blocks.switches().stream()
                .map(block -> new Fabric.Domain(block.name(), block.nodes()))
                .toList();
    }

    /** Each block is a leaf, and each larger size a level. */
    List<Fabric.Switch> asSwitches() {
        List<Fabric.Switch> leaves = blocks.switches();
        List<Fabric.Switch> all = new ArrayList<>(leaves);
        List<Fabric.Switch> below = leaves;
        int widthBelow = 1;
        for (int width : widths()) {
            List<Fabric.Switch> level = new ArrayList<>();
            for (int first = 0; first < leaves.size() && below.size() > 1; first += width) {
                int from = first / widthBelow;
                List<Fabric.Switch> children = below.subList(from, Math.min(below.size(), from + width / widthBelow));
                level.add(new Fabric.Switch(
                        "blocks " + (first + 1) + " to " + (first + width),
                        children.getFirst().level() + 1,
                        List.of(),
                        List.of(),
                        children.stream().map(Fabric.Switch::name).toList()));
            }
            all.addAll(level);
            below = level;
            widthBelow = width;
        }
        return all;
    }

    private List<Integer> widths() {
        return sizes.isEmpty()
                ? DEFAULT_WIDTHS
                : sizes.stream().skip(1).map(size -> size / sizes.first()).toList();
    }
}
