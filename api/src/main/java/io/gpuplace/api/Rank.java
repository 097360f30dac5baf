package io.gpuplace.api;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One rank's place. Its own fields are the plan, or what was seen if {@code planned} is false.
 *
 * @param cpus a Linux CPU list such as {@code 16-31,144-159}
 * @param arraysSeen how many test arrays left its GPU's free memory when it allocated one; null if that proof did not run
 */
public record Rank(
        int rank,
        String node,
        int localRank,
        List<GpuRef> gpus,
        @Nullable String cpus,
        List<Integer> numa,
        List<String> nics,
        @Nullable Memory memory,
        @Nullable Integer arraysSeen,
        @Nullable Boolean planned,
        @Nullable Seen seen) {
    public Rank {
        gpus = Lists.copyOrEmpty(gpus);
        numa = Lists.copyOrEmpty(numa);
        nics = Lists.copyOrEmpty(nics);
    }

    public static Builder builder(int rank, String node, int localRank) {
        return new Builder(rank, node, localRank);
    }

    public Builder toBuilder() {
        return new Builder(rank, node, localRank)
                .gpus(gpus)
                .cpus(cpus)
                .numa(numa)
                .nics(nics)
                .memory(memory)
                .arraysSeen(arraysSeen)
                .planned(planned)
                .seen(seen);
    }

    /** What the resident agent found a rank to be using. */
    public record Seen(
            List<GpuRef> gpus,
            @Nullable String cpus,
            @Nullable String pod) {
        public Seen {
            gpus = Lists.copyOrEmpty(gpus);
        }
    }

    /** Makes a rank without naming the fields that are unknown. */
    public static final class Builder {
        private final int rank;
        private final int localRank;
        private String node;
        private List<GpuRef> gpus = List.of();
        private @Nullable String cpus;
        private List<Integer> numa = List.of();
        private List<String> nics = List.of();
        private @Nullable Memory memory;
        private @Nullable Integer arraysSeen;
        private @Nullable Boolean planned;
        private @Nullable Seen seen;

        private Builder(int rank, String node, int localRank) {
            this.rank = rank;
            this.node = node;
            this.localRank = localRank;
        }

        public Builder node(String value) {
            node = value;
            return this;
        }

        public Builder gpus(List<GpuRef> value) {
            gpus = value;
            return this;
        }

        public Builder cpus(@Nullable String value) {
            cpus = value;
            return this;
        }

        public Builder numa(List<Integer> value) {
            numa = value;
            return this;
        }

        public Builder nics(List<String> value) {
            nics = value;
            return this;
        }

        public Builder memory(@Nullable Memory value) {
            memory = value;
            return this;
        }

        public Builder arraysSeen(@Nullable Integer value) {
            arraysSeen = value;
            return this;
        }

        public Builder planned(@Nullable Boolean value) {
            planned = value;
            return this;
        }

        public Builder seen(@Nullable Seen value) {
            seen = value;
            return this;
        }

        public Rank build() {
            return new Rank(rank, node, localRank, gpus, cpus, numa, nics, memory, arraysSeen, planned, seen);
        }
    }
}
