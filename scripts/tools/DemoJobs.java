import io.gpuplace.api.Outcome;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** The invented cluster's last few days. Each of the newest jobs shows one thing that a report can tell. */
final class DemoJobs {
    static final int CRASHED_NODE = 2;
    static final String CRASHED_NAME = "finetune-70b";
    static final String STALLED_NAME = "distil-8b";
    static final int STALLED_RANK = 11;

    private static final int FIRST_ID = 4700;
    private static final int SLOW_RANK = 1417;
    private static final double STILL_RUNS = 24 * 365;

    private final List<DemoJob> jobs = new ArrayList<>();
    private final Instant now;

    private DemoJobs(Instant now) {
        this.now = now;
    }

    /** Oldest first. */
    static List<DemoJob> before(Instant now) {
        var all = new DemoJobs(now);
        for (int day = 6; day > 3; day--) {
            all.add("md-equilibrate", "u1004", "chemistry", 8, 2, 8, 24 * day, 20, Outcome.COMPLETED, steady(78, 31));
            all.add("preprocess", "u1003", "vision", 12, 4, 8, 24 * day - 1, 11, Outcome.COMPLETED, steady(14, 6));
            all.add("notebook", "u1002", "physics", 16, 1, 1, 24 * day - 2, 20, Outcome.TIMEOUT, steady(9, 22));
        }
        all.add("segmentation", "u1003", "vision", 4, 2, 8, 50, 6, Outcome.OUT_OF_MEMORY, DemoJobs::leak);
        all.add("pretrain-405b", "u1000", "language", 0, 256, 8, 20, 4, Outcome.COMPLETED, DemoJobs::oneSlowRank);
        all.add(CRASHED_NAME, "u1001", "language", 0, 4, 8, 9.5, 9, Outcome.FAILED, DemoJobs::slowStart);
        all.add("notebook", "u1002", "physics", 7, 1, 1, 9, STILL_RUNS, null, steady(24, 22));
        all.add("pretrain-8b", "u1000", "language", 8, 32, 8, 6, STILL_RUNS, null, DemoJobs::training);
        all.add("md-production", "u1004", "chemistry", 4, 3, 8, 3, STILL_RUNS, null, steady(81, 34));
        all.add(STALLED_NAME, "u1001", "language", 40, 2, 8, 2, STILL_RUNS, null, DemoJobs::stall);
        return all.jobs;
    }

    private void add(
            String name,
            String user,
            String account,
            int firstNode,
            int nodes,
            int ranksPerNode,
            double hoursAgo,
            double hours,
            String outcome,
            DemoJob.Program program) {
        Instant start = now.minusSeconds((long) (3600 * hoursAgo));
        Instant end = start.plusSeconds((long) (3600 * hours));
        jobs.add(new DemoJob(
                FIRST_ID + jobs.size(),
                name,
                user,
                account,
                firstNode,
                nodes,
                ranksPerNode,
                start,
                end,
                outcome,
                program));
    }

    private static DemoJob.Program steady(double busy, double memory) {
        return (_, minutes) -> new DemoJob.Load(busy * (1 + 0.12 * Math.sin(minutes / 9)), memory);
    }

    /** It loads its weights, and then stops for a checkpoint every 50 minutes. */
    private static DemoJob.Load training(int rank, double minutes) {
        if (minutes < 8) {
            return new DemoJob.Load(3, 8 * minutes);
        }
        return new DemoJob.Load(minutes % 50 < 4 ? 35 : 94, 78 + rank % 8 * 0.6);
    }

    private static DemoJob.Load oneSlowRank(int rank, double minutes) {
        DemoJob.Load load = training(rank, minutes);
        return rank == SLOW_RANK && minutes > 60 ? new DemoJob.Load(0.3 * load.busy(), load.memory()) : load;
    }

    private static DemoJob.Load slowStart(int rank, double minutes) {
        return minutes < 130 ? new DemoJob.Load(0, 1) : training(rank, minutes);
    }

    /** Ranks that wait in a collective keep their GPUs busy. */
    private static DemoJob.Load stall(int rank, double minutes) {
        DemoJob.Load load = training(rank, minutes);
        return minutes < 92 ? load : new DemoJob.Load(rank == STALLED_RANK ? 0 : 100, load.memory());
    }

    private static DemoJob.Load leak(int rank, double minutes) {
        return new DemoJob.Load(72, Math.min(99.5, 45 + minutes * (rank == 0 ? 0.155 : 0.05)));
    }
}
