package io.gpuplace.cli;

import io.gpuplace.assign.Agreement;
import io.gpuplace.base.ExitStatus;
import io.gpuplace.base.Refusal;
import io.gpuplace.cli.output.Console;
import io.gpuplace.settings.Settings;
import io.gpuplace.wiring.MpiJob;
import java.util.function.ToIntFunction;

/** Runs a command on every rank of an MPI job, so that a failure anywhere ends all of them, with one message. */
public final class Collective {
    private Collective() {}

    /** Returns the command's exit status. */
    public static int run(Settings settings, ToIntFunction<MpiJob> command) {
        MpiJob job = MpiJob.join(settings);
        int status;
        try {
            status = command.applyAsInt(job);
        } catch (Agreement.Failure agreed) {
            // Before finalising, which waits for all: the launcher kills the rest when the first rank exits.
            if (job.world().rank() == 0) {
                Console.complainOnce(agreed.getMessage());
            }
            status = agreed.status().code();
        } catch (Refusal own) {
            Console.complain("rank " + job.world().rank() + ": " + own.getMessage());
            return abort(job, own.status());
        } catch (RuntimeException | OutOfMemoryError unforeseen) {
            Console.complainOfBug(unforeseen);
            return abort(job, ExitStatus.FAILED);
        }
        System.out.flush();
        job.close();
        return status;
    }

    private static int abort(MpiJob job, ExitStatus status) {
        job.mpi().abort(status.code());
        return status.code();
    }
}
