import io.gpuplace.Assignment;
import io.gpuplace.GpuPlace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import mpi.MPI;

/** Initialises MPI itself, and goes on using it after its assignment is closed. */
public final class OwnMpi {
    public static void main(String[] arguments) throws Exception {
        MPI.Init(arguments);
        String report;
        try (Assignment gpu = GpuPlace.assign();
                var threads = Files.newDirectoryStream(Path.of("/proc/self/task"))) {
            String wanted = "Cpus_allowed_list:\t" + gpu.rank().cpus() + "\n";
            boolean bound = true;
            for (Path thread : threads) {
                // A thread may end while we look.
                bound &= statusOf(thread).orElse(wanted).contains(wanted);
            }
            report = gpu.rank().rank() + " " + gpu.rank().gpus().getFirst().uuid() + " bound " + bound;
        }
        int[] sum = {MPI.COMM_WORLD.getRank()};
        MPI.COMM_WORLD.allReduce(sum, 1, MPI.INT, MPI.SUM);
        System.out.println(report + " sum " + sum[0]);
        MPI.Finalize();
    }

    private static Optional<String> statusOf(Path thread) {
        try {
            return Optional.of(Files.readString(thread.resolve("status")));
        } catch (IOException _) {
            return Optional.empty();
        }
    }
}
