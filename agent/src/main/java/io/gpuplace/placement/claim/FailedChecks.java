package io.gpuplace.placement.claim;

import io.gpuplace.base.Line;
import io.gpuplace.base.Text;
import io.gpuplace.machine.GpuUuid;
import io.gpuplace.plan.GpuRestriction;
import io.gpuplace.system.state.StateDirectory;
import io.gpuplace.system.state.StateFiles;
import java.io.IOException;
import java.time.Instant;
import java.util.List;

/**
 * The checks that root ran on this node and that a GPU failed. Each is a small {@link HealthFile} of its own, so launches
 * avoid the GPU with neither an agent nor a coordinator.
 */
public final class FailedChecks {
    private FailedChecks() {}

    /** One GPU's failure of one check. */
    public record Failure(GpuUuid gpu, String check, Instant at, String evidence) {
        public GpuRestriction restriction() {
            return FailedChecks.restriction(gpu, check);
        }
    }

    public static GpuRestriction restriction(GpuUuid gpu, String check) {
        return new GpuRestriction(
                gpu, GpuRestriction.Kind.FAILED, "has failed the " + Text.printable(check) + " check");
    }

    /** Does nothing for an ordinary user, whose word would keep only their own ranks off. */
    public static void add(StateDirectory state, String bootId, Failure failure) throws IOException {
        StateDirectory directory = state.persistent().orElse(state);
        if (HealthFile.isTrustedByAll(directory)) {
            Line line = HealthFile.toLine(failure.restriction())
                    .with("check", failure.check())
                    .with("at", failure.at().toEpochMilli())
                    .with("evidence", failure.evidence());
            StateFiles.write(
                    directory.ownFolder().resolve(name(failure.gpu(), failure.check())),
                    Line.write(List.of(HealthFile.header(bootId), line)),
                    StateFiles.READABLE_BY_ALL);
        }
    }

    public static void remove(StateDirectory state, GpuUuid gpu, String check) {
        StateFiles.remove(state.ownPath(name(gpu, check)));
        state.persistent().ifPresent(directory -> StateFiles.remove(directory.ownPath(name(gpu, check))));
    }

    public static List<Failure> read(StateDirectory state, String bootId) {
        return HealthFile.lines(state, bootId).stream()
                .filter(line ->
                        line.kind().equals("failed") && line.find("check").isPresent())
                .map(line -> new Failure(
                        new GpuUuid(line.text("gpu")),
                        line.text("check"),
                        Instant.ofEpochMilli(line.number("at")),
                        Text.printable(line.text("evidence"))))
                .toList();
    }

    /** An old driver's UUID of a MIG slice has slashes. */
    private static String name(GpuUuid gpu, String check) {
        return HealthFile.FILE + "-" + (check + "-" + gpu).replace('/', '_');
    }
}
