package io.gpuplace.linux;

import io.gpuplace.base.Text;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;

/** Finds the programs that we call. */
public final class Programs {
    private Programs() {}

    /** Looks in PATH; where there is none, as in Slurm's prolog, in the usual folders. */
    public static Optional<Path> find(String name, Map<String, String> environment) {
        for (String folder : Text.split(environment.getOrDefault("PATH", "/usr/local/bin:/usr/bin:/bin"), ':')) {
            Path program = Path.of(folder, name);
            if (program.isAbsolute() && Files.isExecutable(program) && !Files.isDirectory(program)) {
                return Optional.of(program);
            }
        }
        return Optional.empty();
    }
}
