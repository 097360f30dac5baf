import io.gpuplace.api.AllocationRef;
import io.gpuplace.api.Finding;
import io.gpuplace.api.GpuRef;
import io.gpuplace.api.Memory;
import io.gpuplace.api.Outcome;
import io.gpuplace.api.PartUsage;
import io.gpuplace.api.Placement;
import io.gpuplace.api.Rank;
import io.gpuplace.api.Usage;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/**
 * An invented Slurm job that holds whole nodes, with one step.
 *
 * @param end may be in the future
 */
record DemoJob(
        int id,
        String name,
        String user,
        String account,
        int firstNode,
        int nodes,
        int ranksPerNode,
        Instant start,
        Instant end,
        String outcome,
        Program program) {

    /** What a rank does so many minutes after the job's start. */
    interface Program {
        Load at(int rank, double minutes);
    }

    /** A GPU's utilisation and memory, in percent. */
    record Load(double busy, double memory) {
        static final Load NONE = new Load(0, 0);

        long bytes() {
            return (long) (memory / 100 * DemoCluster.GPU_BYTES);
        }

        double watts() {
            return 75 + 5.9 * busy;
        }
    }

    boolean isOn(int node) {
        return node >= firstNode && node < firstNode + nodes;
    }

    boolean runsAt(Instant now) {
        return now.isBefore(end);
    }

    Load loadOf(int node, int gpu, Instant at) {
        if (gpu >= ranksPerNode) {
            return Load.NONE;
        }
        long seconds = Duration.between(start, at).toSeconds();
        Load load = program.at(rankOf(node, gpu), seconds / 60.0);
        double noise = new SplittableRandom(1_000_003L * rankOf(node, gpu) + seconds).nextGaussian(1, 0.02);
        return new Load(Math.min(100, load.busy() * noise), load.memory());
    }

    /** The allocation and its step, as the node's agent would report them. */
    List<Placement> partsOn(int node, Instant now) {
        Instant until = runsAt(now) ? now : end;
        List<PartUsage.OfGpu> ofGpus = new ArrayList<>();
        List<PartUsage.OfRank> ofRanks = new ArrayList<>();
        List<Rank> ranks = new ArrayList<>();
        for (int index = 0; index < DemoCluster.GPUS; index++) {
            Usage usage = usage(node, index, until);
            ofGpus.add(new PartUsage.OfGpu(DemoCluster.gpu(node, index).uuid(), index, usage));
            if (index < ranksPerNode) {
                ofRanks.add(new PartUsage.OfRank(rankOf(node, index), usage));
                ranks.add(rank(node, index, usage, now));
            }
        }
        Rank holder = Rank.builder(node - firstNode, DemoCluster.name(node), 0)
                .gpus(IntStream.range(0, DemoCluster.GPUS)
                        .mapToObj(index -> DemoCluster.gpu(node, index))
                        .toList())
                .build();
        long samples = Duration.between(start, until).toSeconds();
        return List.of(
                part("extern", nodes, now)
                        .ranks(List.of(holder))
                        .usage(new PartUsage(samples, until, List.of(), ofGpus))
                        .build(),
                part("0", nodes * ranksPerNode, now)
                        .ranks(ranks)
                        .findings(findingsOn(node))
                        .usage(new PartUsage(samples, until, ofRanks, List.of()))
                        .build());
    }

    private List<Finding> findingsOn(int node) {
        int rank = DemoJobs.STALLED_RANK;
        if (!name.equals(DemoJobs.STALLED_NAME) || node != firstNode + rank / ranksPerNode) {
            return List.of();
        }
        return List.of(Finding.warning("job-stalled", "No rank makes progress. The others wait for rank " + rank + ".")
                .onNode(DemoCluster.name(node))
                .onRank(rank));
    }

    private int rankOf(int node, int gpu) {
        return (node - firstNode) * ranksPerNode + gpu;
    }

    private Placement.Builder part(String step, int size, Instant now) {
        Placement.Builder part = Placement.builder(size)
                .id(id + "." + step)
                .launch("demo")
                .launcher("slurm")
                .user(user)
                .allocation(new AllocationRef("slurm", String.valueOf(id), null, null, 0, name, account))
                .simulated(true)
                .startedAt(start);
        return runsAt(now)
                ? part.state(Placement.RUNNING)
                : part.state(Placement.FINISHED)
                        .endedAt(end)
                        .endEstimated(false)
                        .outcome(outcome);
    }

    private Rank rank(int node, int index, Usage usage, Instant now) {
        List<GpuRef> gpus = List.of(DemoCluster.gpu(node, index));
        String cpus = "%d-%d".formatted(12 * index, 12 * index + 11);
        Rank.Builder rank = Rank.builder(rankOf(node, index), DemoCluster.name(node), index)
                .gpus(gpus)
                .planned(true)
                .cpus(cpus)
                .nics(List.of("mlx5_" + index))
                .memory(new Memory(loadOf(node, index, now).bytes(), DemoCluster.GPU_BYTES, usage.peakMemoryBytes()))
                .seen(new Rank.Seen(gpus, cpus, null, 20_000L + id + index));
        if (!runsAt(now) && outcome.equals(Outcome.FAILED)) {
            boolean isFirst = node == DemoJobs.CRASHED_NODE && index == 5;
            rank.endedAt(isFirst ? end.minusSeconds(4) : end).signal(isFirst ? 6 : 9);
        }
        return rank.build();
    }

    private Usage usage(int node, int gpu, Instant until) {
        long seconds = Duration.between(start, until).toSeconds();
        int step = (int) Math.ceilDiv(seconds, Usage.Timeline.MAX_POINTS);
        List<Load> loads = IntStream.range(0, (int) Math.ceilDiv(seconds, step))
                .mapToObj(point -> loadOf(node, gpu, start.plusSeconds((long) point * step)))
                .toList();
        var busy = loads.stream().mapToDouble(Load::busy).summaryStatistics();
        var bytes = loads.stream().mapToLong(Load::bytes).summaryStatistics();
        return new Usage(
                seconds,
                busy.getAverage(),
                busy.getMax(),
                (long) bytes.getAverage(),
                bytes.getMax(),
                DemoCluster.GPU_BYTES,
                0.86 * busy.getAverage(),
                0.52 * busy.getAverage(),
                0.41 * busy.getAverage(),
                seconds * new Load(busy.getAverage(), 0).watts(),
                0.0,
                null,
                gpu < ranksPerNode ? 0.0 : seconds,
                null,
                null,
                new Usage.Timeline(
                        start,
                        step,
                        loads.stream()
                                .map(load -> (int) Math.round(load.busy()))
                                .toList(),
                        loads.stream()
                                .map(load -> (int) Math.round(load.memory()))
                                .toList()));
    }
}
