package io.gpuplace.monitor;

import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.api.AllocationRef;
import io.gpuplace.api.Finding;
import io.gpuplace.api.GpuReading;
import io.gpuplace.api.Memory;
import io.gpuplace.api.NodeReport;
import io.gpuplace.api.Placement;
import io.gpuplace.api.ReportReply;
import io.gpuplace.api.XidEvent;
import io.gpuplace.job.SlurmJob;
import io.gpuplace.machine.CpuSet;
import io.gpuplace.machine.GpuDevice;
import io.gpuplace.machine.Machine;
import io.gpuplace.machine.hwloc.HwlocFile;
import io.gpuplace.monitor.collect.Collector;
import io.gpuplace.monitor.collect.DriverSample;
import io.gpuplace.monitor.collect.Sample;
import io.gpuplace.monitor.store.AgentStore;
import io.gpuplace.placement.claim.Claim;
import io.gpuplace.placement.claim.ClaimLiveness;
import io.gpuplace.placement.claim.ClaimStore;
import io.gpuplace.placement.claim.StoredClaim;
import io.gpuplace.plan.NicFilter;
import io.gpuplace.plan.Slot;
import io.gpuplace.system.gpu.GpuActivity;
import io.gpuplace.system.gpu.GpuProcess;
import io.gpuplace.system.gpu.GpuSample;
import io.gpuplace.system.linux.ExitWatcher;
import io.gpuplace.system.linux.Proc;
import io.gpuplace.system.linux.ProcessExit;
import io.gpuplace.system.linux.ProcessId;
import io.gpuplace.system.linux.Users;
import io.gpuplace.system.linux.WaitStatus;
import io.gpuplace.system.node.LocalNode;
import io.gpuplace.system.state.StateDirectory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.logging.Handler;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.logging.StreamHandler;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A monitor on a node of fixtures: a {@code /proc} tree, a state directory, a clock and the demo machine's GPUs. */
public final class FixtureNode implements AutoCloseable {
    static final long GIB = 1L << 30;
    static final String HOST = "pid:[4026531836]";
    static final Machine MACHINE =
            HwlocFile.read(Path.of("../packaging/share/machines/demo.xml")).machine("n1");
    static final int LAUNCHER = 100;
    static final int NOT_ARRIVED = 0;

    final Path root;
    final Proc proc;
    final ClaimStore claims;
    final List<String> log = new ArrayList<>();
    final Map<Integer, List<GpuProcess>> processes = new HashMap<>();
    /** The ends that the next sample is told of. */
    final Map<ProcessId, ProcessExit> exits = new HashMap<>();
    /** What Slurm's controller answers, by job. */
    final Map<String, SlurmJob> slurm = new HashMap<>();

    final List<String> slurmQuestions = new ArrayList<>();
    final long uid;
    Integer utilization = 50;
    Double watts;
    final Map<Integer, GpuActivity> activities = new HashMap<>();
    /** What is out of the ordinary about each GPU's next readings. */
    final Map<Integer, UnaryOperator<GpuReading.Builder>> readings = new HashMap<>();

    List<GpuDevice> listed = MACHINE.gpus();
    Machine topology = MACHINE;
    NicFilter nics = NicFilter.ANY;
    long usedBytes;
    boolean reporting = true;
    Collector extraCollector = _ -> {};
    Instant now = Instant.parse("2026-03-01T10:00:00Z");

    private Map<String, Optional<SlurmJob>> slurmAnswers = Map.of();
    private AgentStore store;
    private NodeMonitor monitor;
    private final Logger logger = Logger.getLogger(NodeMonitor.class.getPackageName());
    private final Handler logHandler = new StreamHandler() {
        @Override
        public void publish(LogRecord record) {
            log.add(record.getMessage());
        }
    };

    FixtureNode(Path root) throws IOException {
        this.root = root;
        uid = Users.ownerId(root);
        proc = new Proc(root.resolve("proc"));
        write("proc/sys/kernel/random/boot_id", "boot-1");
        write("proc/uptime", "1000.00 1.00");
        start(1, 0, Map.of());
        start(LAUNCHER, 1, Map.of());
        Files.createSymbolicLink(root.resolve("proc/self"), Path.of("1"));
        claims = new ClaimStore(
                new StateDirectory(root.resolve("state"), uid, Files.createDirectories(root.resolve("disk"))),
                new ClaimLiveness(proc, () -> now));
        open();
    }

    private void open() {
        logger.setUseParentHandlers(false);
        logger.addHandler(logHandler);
        LocalNode node = local();
        store = new AgentStore(node);
        AgentOptions options = new AgentOptions(
                Duration.ofSeconds(10),
                Duration.ofMinutes(30),
                root.resolve("mappings"),
                root.resolve("pods"),
                nics,
                null);
        monitor = new NodeMonitor(node, options, store, () -> now, reporting);
    }

    void restart() {
        monitor.stop();
        crash();
    }

    /** Empties the state directory, as a reboot does. */
    void reboot() throws IOException {
        close();
        try (Stream<Path> files = Files.walk(root.resolve("state"))) {
            for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
                Files.delete(file);
            }
        }
        write("proc/sys/kernel/random/boot_id", proc.bootId() + "+");
        open();
    }

    LocalNode local() {
        return new FakeLocalNode("n1", proc, claims.directory(), topology);
    }

    /** Starts the agent again, as after a SIGKILL. */
    void crash() {
        close();
        open();
    }

    public static GpuDevice gpu(int index) {
        return MACHINE.gpus().get(index);
    }

    static String uuid(int index) {
        return gpu(index).uuid().text();
    }

    static Map<String, String> openMpi(int rank, int size) {
        return Map.of(
                "OMPI_COMM_WORLD_RANK", "" + rank,
                "OMPI_COMM_WORLD_SIZE", "" + size,
                "OMPI_COMM_WORLD_LOCAL_RANK", "" + rank,
                "OMPI_COMM_WORLD_LOCAL_SIZE", "" + size,
                "PMIX_NAMESPACE", "77",
                "API_KEY", "hunter2");
    }

    static ProcessId id(int pid) {
        return new ProcessId(pid, pid * 10L);
    }

    void start(int pid, int parent, Map<String, String> variables) throws IOException {
        write("proc/" + pid + "/stat", pid + " (a) b) S " + parent + " 0".repeat(17) + " " + pid * 10L + " 0");
        write(
                "proc/" + pid + "/environ",
                variables.entrySet().stream().map(Object::toString).collect(Collectors.joining("\0")));
        bind(pid, "0-31", pid);
        link("proc/" + pid + "/ns/pid", HOST);
    }

    void bind(int pid, String cpus, int innerPid) throws IOException {
        write(
                "proc/" + pid + "/status",
                "Uid:\t" + uid + "\t" + uid + "\nNSpid:\t" + pid + "\t" + innerPid + "\nCpus_allowed_list:\t" + cpus);
    }

    /** Only root can. */
    void giveToNobody(int pid) throws IOException {
        Files.setAttribute(root.resolve("proc/" + pid), "unix:uid", 65_534);
        write("proc/" + pid + "/status", "Uid:\t65534\t65534\nCpus_allowed_list:\t0-31");
    }

    void end(int... pids) throws IOException {
        for (int pid : pids) {
            Files.delete(root.resolve("proc/" + pid + "/stat"));
            processes.values().forEach(list -> list.removeIf(process -> process.pid() == pid));
        }
    }

    /** Ends a process a second from now, under the agent's eyes. */
    Instant exit(int pid, WaitStatus status) throws IOException {
        end(pid);
        now = now.plusSeconds(1);
        exits.put(id(pid), new ProcessExit(now, false, status, false));
        return now;
    }

    void hold(int gpu, int pid, Long bytes) {
        List<GpuProcess> list = processes.computeIfAbsent(gpu, _ -> new ArrayList<>());
        list.removeIf(process -> process.pid() == pid);
        list.add(new GpuProcess(pid, bytes));
    }

    StoredClaim claim(String job, String launcher, boolean planned, int... pids) {
        return claims.write(draft(job, launcher, planned, pids));
    }

    /** Gives rank N, which is that process or {@link #NOT_ARRIVED}, GPU N and the CPUs near it. */
    Claim draft(String job, String launcher, boolean planned, int... pids) {
        List<Claim.RankSlot> slots = new ArrayList<>();
        for (int rank = 0; rank < pids.length; rank++) {
            Slot slot = new Slot(
                    List.of(gpu(rank)), MACHINE.locationOf(gpu(rank).pci()).near(), List.of(0), List.of());
            slots.add(new Claim.RankSlot(rank, rank, slot, pids[rank] == NOT_ARRIVED ? null : id(pids[rank]), false));
        }
        return new Claim(
                new Claim.Header(
                        job,
                        "key",
                        launcher,
                        pids.length,
                        now,
                        false,
                        planned,
                        "n1",
                        "boot-1",
                        HOST,
                        id(LAUNCHER),
                        null,
                        null,
                        null,
                        null,
                        null),
                slots,
                List.of());
    }

    /** What a hook records of a Slurm job: the step of one task, or the allocation itself if there is no pid. */
    StoredClaim record(String step, AllocationRef allocation, Integer pid) {
        Slot slot = new Slot(List.of(gpu(0)), CpuSet.EMPTY, List.of(), List.of());
        Claim.Header header = new Claim.Header(
                allocation.id() + step,
                "key",
                "slurm",
                1,
                now,
                false,
                false,
                "n1",
                proc.bootId(),
                HOST,
                id(pid == null ? 1 : pid - 1),
                allocation.id(),
                pid == null ? Users.currentName() : null,
                allocation,
                null,
                null);
        return claims.write(new Claim(
                header, List.of(new Claim.RankSlot(0, 0, slot, pid == null ? null : id(pid), false)), List.of()));
    }

    /** The next sample, ten seconds on. */
    NodeReport sample(XidEvent... xids) {
        now = now.plusSeconds(10);
        List<GpuSample> cards = new ArrayList<>();
        for (GpuDevice gpu : listed) {
            GpuReading reading = readings.getOrDefault(gpu.index(), UnaryOperator.identity())
                    .apply(GpuSample.readingBuilder(gpu)
                            .memory(Memory.of(usedBytes, 16 * GIB))
                            .powerWatts(watts)
                            .utilizationPercent(utilization))
                    .build();
            cards.add(new GpuSample(
                    gpu,
                    reading,
                    processes.getOrDefault(gpu.index(), List.of()),
                    true,
                    List.of(),
                    null,
                    null,
                    activities.getOrDefault(gpu.index(), GpuActivity.UNKNOWN)));
        }
        Sample sample = new Sample();
        sample.driver = new DriverSample(cards, List.of(), null, "1");
        sample.xids = List.of(xids);
        sample.run("extra", extraCollector);
        sample.exits = new ExitWatcher.Exits(Map.copyOf(exits), Set.of());
        exits.clear();
        sample.slurmAnswers = slurmAnswers;
        NodeReport report = monitor.report(sample);
        slurmQuestions.addAll(sample.slurmQuestions);
        slurmAnswers = sample.slurmQuestions.stream()
                .collect(Collectors.toMap(job -> job, job -> Optional.ofNullable(slurm.get(job))));
        return report;
    }

    Placement onlyJob() {
        List<Placement> jobs = sample().jobs();
        assertThat(jobs).hasSize(1);
        return jobs.getFirst();
    }

    void acknowledge(NodeReport report, ReportReply.Uncordon... uncordons) {
        List<ReportReply.JobKey> keys = report.jobs().stream()
                .map(job -> new ReportReply.JobKey(job.id(), job.launch()))
                .toList();
        reply(report, new ReportReply(true, report.sequence(), keys, List.of(), List.of(), List.of(uncordons), false));
    }

    void reply(NodeReport report, ReportReply reply) {
        monitor.accept(report, reply);
    }

    void write(String name, String text) throws IOException {
        Files.createDirectories(root.resolve(name).getParent());
        Files.writeString(root.resolve(name), text);
    }

    void link(String name, String target) throws IOException {
        Files.createDirectories(root.resolve(name).getParent());
        Files.deleteIfExists(root.resolve(name));
        Files.createSymbolicLink(root.resolve(name), Path.of(target));
    }

    static List<Finding> open(List<Finding> findings) {
        return findings.stream().filter(finding -> finding.clearedAt() == null).toList();
    }

    @Override
    public void close() {
        logger.removeHandler(logHandler);
        store.close();
    }
}
