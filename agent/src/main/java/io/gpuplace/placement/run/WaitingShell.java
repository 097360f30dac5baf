package io.gpuplace.placement.run;

import io.gpuplace.base.Text;
import io.gpuplace.machine.GpuDevice;
import io.gpuplace.machine.GpuUuid;
import io.gpuplace.placement.claim.Arrivals;
import io.gpuplace.placement.claim.ClaimStore;
import io.gpuplace.placement.claim.HealthFile;
import io.gpuplace.placement.claim.Holding;
import io.gpuplace.placement.claim.StoredClaim;
import io.gpuplace.placement.queue.Waiter;
import io.gpuplace.placement.queue.WakeCondition;
import io.gpuplace.placement.queue.WakeCondition.Obstacle;
import io.gpuplace.system.linux.ProcessId;
import io.gpuplace.system.node.LocalNode;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The Java end of wait.sh: what a rank's shell remembers of its wait, and the directives by which it sleeps. */
final class WaitingShell {
    /** The shell counts whole seconds, and wakes this much early. A JVM waits for the rest. */
    static final Duration MIN_SLEEP = Duration.ofSeconds(2);

    private final LocalNode node;
    private final Path root;
    private final boolean exists;
    private final long sinceMicros;
    private final int placeTold;

    /** The shell passes its arrival, if its bash can tell the time, and once it has slept, the place that it last told. */
    WaitingShell(LocalNode node, Map<String, String> environment) {
        this.node = node;
        root = node.stateDirectory().root();
        String state = environment.get("_GPUPLACE_QUEUED");
        List<String> words = Text.split(state == null ? "" : state, ' ');
        exists = state != null && Text.printable(root.toString()).equals(root.toString());
        sinceMicros = words.getFirst().isEmpty()
                ? ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now())
                : Long.parseLong(words.getFirst());
        placeTold = words.size() > 1 ? Integer.parseInt(words.get(1)) : -1;
    }

    /** False in a hook, and for a state directory whose name no directive can hold. */
    boolean exists() {
        return exists;
    }

    long sinceMicros() {
        return sinceMicros;
    }

    boolean hasSlept() {
        return placeTold >= 0;
    }

    int placeTold() {
        return Math.max(0, placeTold);
    }

    /** The holders that the shell can watch: ranks that have arrived, or their descendants, where it can see them. */
    Map<GpuUuid, Obstacle> holders(Waiter self, ClaimStore claims) {
        Map<GpuUuid, Obstacle> holders = new HashMap<>();
        long written = self.file().toFile().lastModified();
        for (Holding holding : claims.liveness().holdings(claims.current(_ -> {}))) {
            StoredClaim stored = holding.stored();
            Path arrival = Arrivals.fileOf(stored.file(), holding.claimed().localRank());
            if (holding.header().planned()
                    && !holding.awaitsRank()
                    && node.proc().isAlive(holding.process())
                    && Obstacle.canName(root.relativize(arrival))
                    && stored.folder().modifiedMillis(String.valueOf(arrival.getFileName())) < written) {
                for (GpuDevice gpu : holding.claimed().slot().gpus()) {
                    holders.put(gpu.uuid(), new Obstacle(WakeCondition.Kind.HOLDER, 1, holding.process(), arrival));
                }
            }
        }
        return holders;
    }

    List<String> directives(
            Waiter self, Duration left, List<WakeCondition> conditions, QueueNotice notice, List<Waiter> rivals) {
        List<String> lines = new ArrayList<>();
        lines.add("queued " + self.sinceMicros() + " " + notice.placeTold());
        lines.add("seconds " + (left.toSeconds() - 1));
        lines.add("root " + root);
        lines.add("entry " + root.relativize(self.file()));
        for (Path file : HealthFile.paths(node)) {
            // One from the future would wake the shell again and again.
            if (file.toFile().lastModified() <= System.currentTimeMillis()) {
                lines.add("health " + root.relativize(file));
            }
        }
        for (WakeCondition condition : conditions) {
            StringBuilder line = new StringBuilder("until ").append(condition.spare());
            for (Obstacle obstacle : condition.obstacles()) {
                line.append(' ').append(word(obstacle));
            }
            lines.add(line.toString());
        }
        for (Waiter job : notice.tellsChanges() ? QueueNotice.jobsOf(rivals) : List.<Waiter>of()) {
            // Where there is no process to look at, the shell goes by the entry alone.
            ProcessId process = job.state() == Waiter.State.WAITING ? job.process() : new ProcessId(0, 0);
            lines.add("ahead " + word(new Obstacle(WakeCondition.Kind.WAITER, 1, process, job.file())) + " "
                    + Text.printable(job.label()));
        }
        return lines;
    }

    private String word(Obstacle obstacle) {
        return obstacle.kind() + ":" + obstacle.gpus() + ":"
                + obstacle.process().pid() + ":" + obstacle.process().startTicks() + ":"
                + root.relativize(obstacle.file());
    }
}
