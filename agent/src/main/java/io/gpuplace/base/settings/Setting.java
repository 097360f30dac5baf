package io.gpuplace.base.settings;

import org.jspecify.annotations.Nullable;

/** Everything that can be set by a variable or in the site's file. The variable is GPUPLACE_ and the constant's name. */
public enum Setting {
    SIMULATE("--simulate", "FILE", "Simulate the machine of this hwloc or NCCL XML file."),
    NCCL_TOPOLOGY("--nccl-topology", "FILE", "A cloud vendor's NCCL file of the real PCI tree (NCCL_TOPO_FILE)."),
    FABRIC("--fabric", "FILE", "The network between nodes: Slurm's topology, ibnetdiscover's output or nodes' labels."),
    USE_NICS("--use-nics", "NAMES", "Give ranks only these NICs, as in mlx5_0,mlx5_1 or rdmap*."),
    EXCLUDE_NICS("--exclude-nics", "NAMES", "Never give ranks these NICs."),
    NODE_NAME("--node-name", "NAME", "Use this instead of the host name."),
    JOB_ID("--job-id", "ID", "Use this instead of the launcher's job id."),
    STATE_DIR("--state-dir", "DIR", "The node-local folder of claims and plans."),
    COORDINATOR("--coordinator", "URL", "The coordinator to publish to or ask."),
    CA_FILE("--ca-file", "FILE", "PEM certificates to trust for the coordinator."),
    MPI("--mpi", "auto|openmpi-java|native", "The MPI binding (auto)."),
    VENDOR("--vendor", "nvidia|amd", "Whose GPUs to use, on a node that has both."),
    GPUS_PER_RANK(
            "--gpus-per-rank", "N|all", "GPUs for each rank (1); all deals out the whole grant. run also takes 0."),
    MIN_MEMORY("--min-memory", "SIZE", "Only GPUs with this much memory, as in 40GB or 24GiB."),
    MODEL("--model", "TEXT", "Only GPUs with this text in their name, in any case."),
    SHARE("--share", null, "Let this job's ranks share GPUs when there are too few."),
    ALLOW_BUSY("--allow-busy", null, "Also use GPUs that processes outside gpuplace are computing on."),
    CPU_POLICY("--cpu-policy", "auto|local|none", "auto wastes no core, nearest first; local gives only the nearest."),
    VISIBLE("--visible", "own|first|all", "The GPUs that the program sees (own; all where LOCAL_RANK is set)."),
    IDS("--ids", "index|uuid", "How the visible GPUs are named."),
    WAIT("--wait", "DURATION", "Queue this long for a full node, as 90s, 10m or 2h."),
    PIN_NIC("--pin-nic", null, "Set the rank's UCX_NET_DEVICES and the node's NCCL_IB_HCA, unless they are set."),
    OPENMP("--openmp", null, "Set OMP_NUM_THREADS, OMP_PLACES and OMP_PROC_BIND, unless they are set."),
    DIAGNOSE("--diagnose", null, "Set what 'gpuplace why' can use: PyTorch's Flight Recorder, and NCCL's RAS port."),
    RECORD("--record", "DIR", "Write this node's part of the map there, as JSON."),
    VERBOSE("--verbose", null, "Print one line a rank."),
    INTERVAL("--interval", "DURATION", "The time between samples (10s)."),
    IDLE_AFTER("--idle-after", "DURATION", "How long a held GPU may be idle before that is a finding (30m)."),
    STALL_AFTER("--stall-after", "DURATION", "How long a job may stand still before it is called stalled (2m)."),
    JOB_MAPPING_DIR("--job-mapping-dir", "DIR", "Write dcgm-exporter's job-mapping files there."),
    ON_HEALTH_CHANGE("--on-health-change", "FILE", "Run this program when a critical fault or a cordon comes or goes."),
    PERSISTENT_DIR,
    NCCL_LIBRARY,
    MPI_JAR,
    MPI_LIBRARY,
    HOOK,
    HOOK_DRAIN,
    HOOK_CHECK,
    HOOK_REPORT,
    PUBLISH,
    MUNGE_SOCKET,
    TOKEN,
    TOKEN_FILE,
    SECRET,
    SECRET_FILE;

    private final @Nullable String option;
    private final @Nullable String label;
    private final String description;

    Setting() {
        this(null, null, "");
    }

    Setting(@Nullable String option, @Nullable String label, String description) {
        this.option = option;
        this.label = label;
        this.description = description;
    }

    public String variable() {
        return "GPUPLACE_" + name();
    }

    /** Null for what can't be given as an option. */
    public @Nullable String option() {
        return option;
    }

    /** What the option's value is called in the help; null for a switch. */
    public @Nullable String label() {
        return label;
    }

    public String description() {
        return description;
    }
}
