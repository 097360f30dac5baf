package io.gpuplace.api;

import com.fasterxml.jackson.annotation.JsonInclude;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where the ranks of one launch run, or the part of that which one node knows.
 *
 * @param launch an opaque key, equal on all nodes of one launch
 * @param state one of the constants here, or a state that a later version added
 * @param size the ranks in the whole job, which may be more than {@code ranks} holds
 * @param checks what {@code gpuplace check} found, if this job was one
 */
public record Placement(
        @Nullable String id,
        @Nullable Integer attempt,
        @Nullable String launch,
        @Nullable String launcher,
        @Nullable String user,
        @Nullable String state,
        @Nullable Instant startedAt,
        @Nullable Instant endedAt,
        int size,
        boolean simulated,
        List<Rank> ranks,
        List<Finding> findings,
        @JsonInclude(JsonInclude.Include.NON_EMPTY) List<CheckResult> checks) {
    public static final String PLACED = "placed";
    public static final String RUNNING = "running";
    public static final String FINISHED = "finished";
    public static final String LOST = "lost";

    public Placement {
        ranks = Lists.copyOrEmpty(ranks);
        findings = Lists.copyOrEmpty(findings);
        checks = Lists.copyOrEmpty(checks);
    }

    public static Builder builder(int size) {
        return new Builder(size);
    }

    public Builder toBuilder() {
        return new Builder(size)
                .id(id)
                .attempt(attempt)
                .launch(launch)
                .launcher(launcher)
                .user(user)
                .state(state)
                .startedAt(startedAt)
                .endedAt(endedAt)
                .simulated(simulated)
                .ranks(ranks)
                .findings(findings)
                .checks(checks);
    }

    /** Makes a placement without naming the fields that are unknown. */
    public static final class Builder {
        private final int size;
        private @Nullable String id;
        private @Nullable Integer attempt;
        private @Nullable String launch;
        private @Nullable String launcher;
        private @Nullable String user;
        private @Nullable String state;
        private @Nullable Instant startedAt;
        private @Nullable Instant endedAt;
        private boolean simulated;
        private List<Rank> ranks = List.of();
        private List<Finding> findings = List.of();
        private List<CheckResult> checks = List.of();

        private Builder(int size) {
            this.size = size;
        }

        public Builder id(@Nullable String value) {
            id = value;
            return this;
        }

        public Builder attempt(@Nullable Integer value) {
            attempt = value;
            return this;
        }

        public Builder launch(@Nullable String value) {
            launch = value;
            return this;
        }

        public Builder launcher(@Nullable String value) {
            launcher = value;
            return this;
        }

        public Builder user(@Nullable String value) {
            user = value;
            return this;
        }

        public Builder state(@Nullable String value) {
            state = value;
            return this;
        }

        public Builder startedAt(@Nullable Instant value) {
            startedAt = value;
            return this;
        }

        public Builder endedAt(@Nullable Instant value) {
            endedAt = value;
            return this;
        }

        public Builder simulated(boolean value) {
            simulated = value;
            return this;
        }

        public Builder ranks(List<Rank> value) {
            ranks = value;
            return this;
        }

        public Builder findings(List<Finding> value) {
            findings = value;
            return this;
        }

        public Builder checks(List<CheckResult> value) {
            checks = value;
            return this;
        }

        public Placement build() {
            return new Placement(
                    id, attempt, launch, launcher, user, state, startedAt, endedAt, size, simulated, ranks, findings,
                    checks);
        }
    }
}
