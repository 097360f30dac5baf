package io.gpuplace.assign;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Sorts the nodes that the ranks named, and gives each distinct one a colour: its place in that order. */
public final class NodeColours {
    private static final int BOOT_DIGITS = 8;

    private final int[] colours;
    private final List<String> keys;
    private final Map<String, Integer> nodesByName = new HashMap<>();
    private final Map<String, Integer> firstColourByBoot = new HashMap<>();

    /** @param keysByRank each made by {@link #key} */
    public NodeColours(List<String> keysByRank) {
        Map<String, Integer> colourByKey = new HashMap<>();
        keysByRank.forEach(key -> colourByKey.putIfAbsent(key, 0));
        keys = new ArrayList<>(colourByKey.keySet());
        keys.sort(null);
        for (int colour = 0; colour < keys.size(); colour++) {
            colourByKey.put(keys.get(colour), colour);
            nodesByName.merge(name(colour), 1, Integer::sum);
            firstColourByBoot.putIfAbsent(bootId(colour), colour);
        }
        colours = new int[keysByRank.size()];
        for (int rank = 0; rank < colours.length; rank++) {
            colours[rank] = colourByKey.getOrDefault(keysByRank.get(rank), -1);
        }
    }

    /** A host name is only a label: two machines may have the same. The newline, in no name, sorts before any character of one. */
    public static String key(String name, String bootId) {
        return name + "\n" + bootId;
    }

    public int colourOf(int rank) {
        return colours[rank];
    }

    /** The node's name, with part of its boot id where another node has that name too. */
    public String labelOf(int rank) {
        String name = name(colours[rank]);
        String boot = bootId(colours[rank]);
        return nodesByName.getOrDefault(name, 1) == 1
                ? name
                : name + "~" + boot.substring(0, Math.min(BOOT_DIGITS, boot.length()));
    }

    /** Equal for the nodes that run on one kernel, as pods do. */
    int kernelOf(int rank) {
        return firstColourByBoot.getOrDefault(bootId(colours[rank]), -1);
    }

    boolean anyNodesShareAKernel() {
        return firstColourByBoot.size() < keys.size();
    }

    /** The names that several nodes have, sorted. */
    List<String> namesakes() {
        List<String> names = new ArrayList<>(nodesByName.keySet());
        names.removeIf(name -> nodesByName.getOrDefault(name, 1) == 1);
        names.sort(null);
        return names;
    }

    private String name(int colour) {
        return keys.get(colour).substring(0, keys.get(colour).indexOf('\n'));
    }

    private String bootId(int colour) {
        return keys.get(colour).substring(keys.get(colour).indexOf('\n') + 1);
    }
}
