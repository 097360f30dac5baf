import io.gpuplace.api.CoordinatorClient;
import io.gpuplace.api.CoordinatorException;
import io.gpuplace.api.Finding;
import io.gpuplace.api.GpuReading;
import io.gpuplace.api.GpuRef;
import io.gpuplace.api.Memory;
import io.gpuplace.api.NodeReport;
import io.gpuplace.api.Placement;
import io.gpuplace.api.XidEvent;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;

/** Reports to the coordinator at this address for an invented cluster, all marked as simulated, until it is stopped. */
final class DemoCluster {
    static final int NODES = 256;
    static final int GPUS = 8;
    static final long GPU_BYTES = 140L << 30;

    private static final Duration INTERVAL = Duration.ofSeconds(60);
    private static final int HOT_NODE = 20;

    private DemoCluster() {}

    public static void main(String[] arguments) throws CoordinatorException, InterruptedException {
        List<DemoJob> jobs = DemoJobs.before(Instant.now());
        try (var client = CoordinatorClient.builder(URI.create(arguments[0]))
                .timeout(INTERVAL)
                .build()) {
            sendHistory(client, jobs, Instant.now());
            client.cordon(gpu(DemoJobs.CRASHED_NODE, 5).uuid(), "Xid 48: awaits a new card");
            System.out.println("ready");
            for (int sequence = jobs.size() + 1; ; sequence++) {
                Thread.sleep(INTERVAL);
                for (int node = 0; node < NODES; node++) {
                    client.report(name(node), report(node, sequence, jobs, Instant.now()));
                }
            }
        }
    }

    static String name(int node) {
        return "sim%03d".formatted(node + 1);
    }

    static GpuRef gpu(int node, int index) {
        UUID uuid = UUID.nameUUIDFromBytes((node + " " + index).getBytes(StandardCharsets.UTF_8));
        return new GpuRef("GPU-" + uuid, index, "0000:%x8:00.0".formatted(index + 1), "NVIDIA H200");
    }

    /** A job at a time, oldest first, since the coordinator lists jobs in the order in which it heard of them. */
    private static void sendHistory(CoordinatorClient client, List<DemoJob> jobs, Instant now)
            throws CoordinatorException {
        for (DemoJob job : jobs) {
            List<DemoJob> soFar = jobs.subList(0, jobs.indexOf(job) + 1);
            for (int node = job.firstNode(); job.isOn(node); node++) {
                NodeReport report = report(node, soFar.size(), soFar, now);
                client.report(
                        name(node),
                        job.runsAt(now)
                                ? report
                                : report.toBuilder()
                                        .jobs(job.partsOn(node, now))
                                        .build());
            }
        }
    }

    private static NodeReport report(int node, int sequence, List<DemoJob> jobs, Instant now) {
        DemoJob running = jobs.stream()
                .filter(job -> job.isOn(node) && job.runsAt(now))
                .findFirst()
                .orElse(null);
        List<Placement> parts = running == null ? List.of() : running.partsOn(node, now);
        List<Finding> findings = new ArrayList<>();
        List<XidEvent> xids = new ArrayList<>();
        if (node == HOT_NODE) {
            findings.add(Finding.warning("thermal-slowdown", "Heat holds the clocks of GPU 1 down.")
                    .onGpu(gpu(node, 1).uuid()));
        }
        for (DemoJob job : jobs) {
            if (node == DemoJobs.CRASHED_NODE && job.isOn(node) && job.name().equals(DemoJobs.CRASHED_NAME)) {
                xids.add(new XidEvent(gpu(node, 5).uuid(), 48, job.end().minusSeconds(4), true));
                findings.add(Finding.of("xid-hardware", Finding.CRITICAL, "Xid 48: an uncorrected memory error.")
                        .onGpu(gpu(node, 5).uuid()));
            }
        }
        return NodeReport.builder("demo", sequence, INTERVAL.toSeconds())
                .simulated(true)
                .gpus(IntStream.range(0, GPUS)
                        .mapToObj(index -> reading(node, index, running, now))
                        .toList())
                .jobs(parts)
                .findings(findings)
                .xids(xids)
                .build();
    }

    private static GpuReading reading(int node, int index, DemoJob job, Instant now) {
        GpuRef gpu = gpu(node, index);
        DemoJob.Load load = job == null ? DemoJob.Load.NONE : job.loadOf(node, index, now);
        return GpuReading.builder(gpu.uuid())
                .index(index)
                .pci(gpu.pci())
                .model(gpu.model())
                .memory(Memory.of(load.bytes(), GPU_BYTES))
                .utilizationPercent((int) load.busy())
                .temperatureCelsius(node == HOT_NODE && index == 1 ? 89 : 31 + (int) (load.busy() / 3))
                .powerWatts(load.watts())
                .powerLimitWatts(700.0)
                .build();
    }
}
