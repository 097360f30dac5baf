package io.gpuplace.state;

import io.gpuplace.base.Line;
import io.gpuplace.base.Text;
import io.gpuplace.linux.Users;
import io.gpuplace.plan.Obstacle;
import io.gpuplace.topology.GpuUuid;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * The file in which the resident agent tells the planner of cordoned and unhealthy GPUs. It counts from root, from the
 * owner of the state directory, which is the agent's user where a package made it, and for oneself from one's own agent.
 * A cordon outlives a reboot; a verdict on health doesn't.
 */
public final class HealthNotes {
    private static final String FILE = "health";
    private static final int VERSION = 1;

    private HealthNotes() {}

    /** @param obstacles of the kinds CORDONED and UNHEALTHY */
    public static void write(StateDirectory directory, String bootId, List<Obstacle> obstacles) throws IOException {
        List<Line> lines = new ArrayList<>(
                List.of(new Line("health").with("version", VERSION).with("boot", bootId)));
        for (Obstacle obstacle : obstacles) {
            lines.add(new Line(obstacle.kind() == Obstacle.Kind.CORDONED ? "cordoned" : "unhealthy")
                    .with("gpu", obstacle.gpu())
                    .with("reason", obstacle.reason()));
        }
        StateFiles.write(directory.ownFolder().resolve(FILE), Line.write(lines), StateFiles.READABLE_BY_ALL);
    }

    public static List<Obstacle> read(StateDirectory directory, String bootId) {
        List<Obstacle> obstacles = new ArrayList<>();
        for (StateDirectory.UserFolder folder : directory.userFolders()) {
            try {
                if (folder.uid() == 0
                        || folder.uid() == directory.uid()
                        || folder.uid() == Users.ownerId(directory.root().toRealPath())) {
                    obstacles.addAll(
                            parse(Line.parseAll(StateFiles.read(folder.path().resolve(FILE), folder.uid())), bootId));
                }
            } catch (IOException | IllegalArgumentException _) {
                // Most users run no agent, and a damaged file is rewritten at the agent's next sample.
            }
        }
        return obstacles;
    }

    private static List<Obstacle> parse(List<Line> lines, String bootId) {
        List<Obstacle> obstacles = new ArrayList<>();
        if (lines.isEmpty() || lines.getFirst().integer("version") != VERSION) {
            return obstacles;
        }
        for (Line line : lines) {
            boolean cordoned = line.kind().equals("cordoned");
            if (cordoned
                    || (line.kind().equals("unhealthy")
                            && lines.getFirst().text("boot").equals(bootId))) {
                obstacles.add(new Obstacle(
                        new GpuUuid(line.text("gpu")),
                        cordoned ? Obstacle.Kind.CORDONED : Obstacle.Kind.UNHEALTHY,
                        Text.printable(line.text("reason"))));
            }
        }
        return obstacles;
    }
}
