package io.gpuplace.check.pairs;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Something that can make a pair slow or wrong. */
sealed interface Part {
    /** How messages name it. */
    String label();

    /** The links from a group of switches to those above it. */
    record Uplink(int id, String name) implements Part {
        @Override
        public String label() {
            return "the uplink of " + name;
        }
    }

    /**
     * One of the job's nodes.
     *
     * @param kind equal for nodes that should be equally fast
     * @param uplinks from its leaf upwards; empty if the fabric lacks it
     */
    record Host(String name, String kind, @Nullable String domain, List<Uplink> uplinks) implements Part {
        @Override
        public String label() {
            return name;
        }

        @Nullable
        Uplink leaf() {
            return uplinks.isEmpty() ? null : uplinks.getFirst();
        }

        /** Those that traffic to the other node crosses, as far as is known. */
        List<Uplink> uplinksTo(Host other) {
            List<Uplink> crossed = new ArrayList<>();
            if (!uplinks.isEmpty() && !other.uplinks.isEmpty()) {
                uplinks.stream().filter(own -> !other.uplinks.contains(own)).forEach(crossed::add);
                other.uplinks.stream().filter(its -> !uplinks.contains(its)).forEach(crossed::add);
            }
            return crossed;
        }

        /** The same, but a node that the fabric lacks may be anywhere below the other's top switch. */
        List<Uplink> possibleUplinksTo(Host other) {
            if (uplinks.isEmpty() == other.uplinks.isEmpty()) {
                return uplinksTo(other);
            }
            List<Uplink> known = uplinks.isEmpty() ? other.uplinks : uplinks;
            return known.subList(0, known.size() - 1);
        }
    }
}
