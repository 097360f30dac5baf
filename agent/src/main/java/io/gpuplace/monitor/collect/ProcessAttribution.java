package io.gpuplace.monitor.collect;

import io.gpuplace.api.AllocationRef;
import io.gpuplace.base.Refusal;
import io.gpuplace.base.settings.Setting;
import io.gpuplace.job.Allocations;
import io.gpuplace.job.JobIdentity;
import io.gpuplace.job.JobKey;
import io.gpuplace.job.Launcher;
import io.gpuplace.job.ProcessAncestry;
import io.gpuplace.job.RankIdentity;
import io.gpuplace.job.SlurmTasks;
import io.gpuplace.placement.claim.Claim;
import io.gpuplace.placement.claim.ClaimLiveness;
import io.gpuplace.placement.claim.Holding;
import io.gpuplace.placement.claim.StoredClaim;
import io.gpuplace.plan.Slot;
import io.gpuplace.system.linux.Proc;
import io.gpuplace.system.linux.ProcessId;
import io.gpuplace.system.node.LocalNode;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Which rank of which job a process on a GPU belongs to. Its ancestors and variables are read once, when it is first
 * seen: if its parents end before it does, nothing else links it to its job.
 */
final class ProcessAttribution {
    private final String nodeName;
    private final Proc proc;
    /** The process, then its ancestors within its pid namespace, which are all that gpuplace run can see. */
    private final List<ProcessId> ancestry = new ArrayList<>();
    /** The same processes, with the pids that they have inside that namespace. */
    private final List<ProcessId> innerAncestry = new ArrayList<>();

    private final long uid;
    private final long agentUid;
    private final Set<Integer> onGpus;
    private final @Nullable String pod;
    private @Nullable PodMembership podJob;
    /** The slot that it, or a process that it descends from, was placed in. */
    private @Nullable String slot;

    private @Nullable RankMembership membership;
    private boolean fromClaim;
    private boolean orphan;

    /** @param onGpus the pids that have a context now */
    ProcessAttribution(LocalNode node, Path podLogs, ProcessId process, Set<Integer> onGpus, SlurmTasks slurm) {
        nodeName = node.name();
        proc = node.proc();
        agentUid = node.stateDirectory().uid();
        this.onGpus = onGpus;
        String namespace = proc.pidNamespace(process.pid());
        ancestry.add(process);
        for (ProcessId ancestor : proc.ancestors(process.pid())) {
            String theirs = proc.pidNamespace(ancestor.pid());
            if (!theirs.equals(namespace) && !theirs.isEmpty() && !namespace.isEmpty()) {
                break;
            }
            ancestry.add(ancestor);
        }
        ancestry.forEach(each ->
                innerAncestry.add(new ProcessId(proc.innermostPid(each.pid()).orElse(each.pid()), each.startTicks())));
        uid = proc.uid(process.pid()).orElse(-1L);
        List<String> cgroups = proc.cgroups(process.pid());
        pod = Pods.of(cgroups, podLogs).orElse(null);
        proc.environment(process.pid()).ifPresent(this::attributeByVariables);
        if (membership == null
                || (membership.launch().allocation() == null
                        && membership.launch().launcher().equals(Launcher.NONE.title()))) {
            slurm.find(cgroups, ancestry).ifPresent(this::attributeToTask);
        }
    }

    ProcessId process() {
        return ancestry.getFirst();
    }

    @Nullable
    String pod() {
        return pod;
    }

    /** Null if it has no claim and its variables can't be read. */
    @Nullable
    RankMembership membership() {
        return membership;
    }

    /** Looks at the ancestors too: a child may start with an empty environment, or overwrite it with its title. */
    private void attributeByVariables(Map<String, String> own) {
        slot = own.containsKey(StoredClaim.VARIABLE) ? Holding.nameIn(own) : null;
        int root = 0;
        Map<String, String> rootVariables = own;
        for (int i = 0; i < ancestry.size() && proc.uid(ancestry.get(i).pid()).orElse(-1L) == uid; i++) {
            Map<String, String> variables =
                    i == 0 ? own : proc.environment(ancestry.get(i).pid()).orElse(Map.of());
            RankIdentity rank = rankOf(variables);
            if (rank.launcher() != Launcher.NONE) {
                ProcessId launcher = new ProcessAncestry(
                                proc, ancestry.get(i), ancestry.subList(i + 1, ancestry.size()))
                        .launcherProcess(rank.launcher(), variables);
                int above = ancestry.indexOf(launcher);
                // If the launcher is on another machine, the oldest ancestor is the rank itself.
                boolean isRank = above == i
                        || rank.equals(rankOf(proc.environment(launcher.pid()).orElse(Map.of())));
                orphan = launcher.pid() == 1;
                setMembership(
                        variables,
                        rank,
                        above,
                        isRank && above == ancestry.size() - 1 ? above : Math.max(i, above - 1));
                return;
            }
            if (onGpus.contains(ancestry.get(i).pid())) {
                root = i;
                rootVariables = variables;
            }
        }
        setMembership(rootVariables, RankIdentity.ALONE, root, root);
    }

    private void attributeToTask(SlurmTasks.Task task) {
        int daemon = 1;
        while (daemon < ancestry.size()
                && !proc.command(ancestry.get(daemon).pid()).orElse("").equals("slurmstepd")) {
            daemon++;
        }
        if (task.isOfSrun()) {
            RankIdentity rank = new RankIdentity(
                    Launcher.SLURM, task.rank(), OptionalInt.empty(), task.localRank(), OptionalInt.empty());
            boolean found = daemon < ancestry.size();
            setMembership(
                    task.variables(), rank, found ? daemon : Math.min(1, ancestry.size() - 1), found ? daemon - 1 : 0);
        } else {
            int root = membership == null ? 0 : ancestry.indexOf(membership.rankProcess());
            setMembership(task.variables(), RankIdentity.ALONE, root, root);
        }
        RankMembership member = Objects.requireNonNull(membership);
        Launch launch = new Launch(
                member.job(),
                member.launch().launcher(),
                member.launch().size(),
                member.launch().process(),
                AllocationRef.of(AllocationRef.SLURM, task.job()),
                null,
                true);
        membership = new RankMembership(launch, member.rank(), member.localRank(), member.rankProcess());
    }

    /** Malformed variables count as none. */
    private static RankIdentity rankOf(Map<String, String> variables) {
        try {
            return RankIdentity.of(variables);
        } catch (Refusal _) {
            return RankIdentity.ALONE;
        }
    }

    private void setMembership(Map<String, String> variables, RankIdentity rank, int launcher, int rankProcess) {
        String host = pod != null && pod.contains("/") ? pod.substring(pod.indexOf('/') + 1) : nodeName;
        String chosenId = variables.getOrDefault(Setting.JOB_ID.variable(), "");
        String chosenName = variables.getOrDefault(Setting.NODE_NAME.variable(), "");
        String user = proc.userName(process().pid()).orElse("u" + uid);
        PodMembership named = PodMembership.mayNameLaunch(variables) ? podJob : null;
        if (named != null) {
            chosenId = chosenId.isEmpty() ? named.allocation().id() : chosenId;
            user = named.namespace();
        }
        JobKey job = JobIdentity.of(
                variables,
                rank,
                new JobIdentity.Origin(
                        chosenName.isEmpty() ? host : chosenName,
                        proc.bootId(),
                        innerAncestry.get(launcher),
                        JobIdentity.mpiexecOf(proc, ancestry.get(launcher), variables),
                        user),
                chosenId.isEmpty() ? null : chosenId);
        if (named != null && named.role().index() != null && rank.launcher() == Launcher.NONE) {
            ProcessId first = firstOfContainer();
            membership =
                    named.asRank(job.id(), first, proc.environment(first.pid()).orElse(Map.of()));
            return;
        }
        Launch launch = new Launch(
                job,
                rank.launcher().title(),
                rank.size().orElse(0),
                innerAncestry.get(launcher),
                Allocations.of(variables),
                Allocations.carryingStep(variables, rank.launcher(), job.id()),
                false);
        membership = new RankMembership(
                launch,
                rank.rank(),
                rank.localRank(),
                ancestry.get(rankProcess),
                named == null ? null : named.planIn(variables));
    }

    /** In a pod that shares the host's pids, the ancestors go on beyond the container. */
    private ProcessId firstOfContainer() {
        List<String> cgroups = proc.cgroups(process().pid());
        return ancestry.stream()
                .takeWhile(each -> proc.cgroups(each.pid()).equals(cgroups))
                .reduce(process(), (_, older) -> older);
    }

    void applyClaims(List<ClaimCollector.Entry> claims) {
        if (pod != null && podJob == null) {
            podJob = PodMembership.find(pod, claims, agentUid).orElse(null);
            if (podJob != null && !fromClaim) {
                proc.environment(process().pid()).ifPresent(this::attributeByVariables);
            }
        }
        applySlots(claims);
        RankMembership member = membership;
        if (podJob != null && member != null && member.launch().allocation() == null) {
            membership = new RankMembership(
                    member.launch().in(podJob.allocation()),
                    member.rank(),
                    member.localRank(),
                    member.rankProcess(),
                    member.plan());
        }
    }

    /** A claim overrides the variables. The slot that the nearest ancestor holds wins, and among equals the newest. */
    private void applySlots(List<ClaimCollector.Entry> claims) {
        int nearest = ancestry.size();
        boolean planned = false;
        RankMembership derived = membership;
        for (ClaimCollector.Entry entry : claims) {
            Claim.Header header = entry.claim().header();
            // Root's claims apply to other users' processes too, but only by descent: anyone can set variables.
            boolean isOwn = entry.folder().uid() == uid;
            if ((!isOwn && !(entry.folder().isRoots() && ClaimLiveness.isOfTheNode(header.pidNamespace())))
                    || (!header.planned() && (planned || hasNestedLauncher(derived, header)))) {
                continue;
            }
            for (Claim.RankSlot claimed : entry.claim().slots()) {
                int distance = innerAncestry.indexOf(claimed.holder());
                if (distance >= 0
                        && claimed.rank() != null
                        && (distance <= nearest || (header.planned() && !planned))) {
                    nearest = distance;
                    planned = header.planned();
                    attributeToClaim(entry, claimed, claimed.rank(), ancestry.get(distance));
                } else if (!fromClaim
                        && derived != null
                        && isOwn
                        && header.planned()
                        && (claimed.holder() != null || !hasNestedLauncher(derived, header))
                        && Holding.nameOf(entry.name(), claimed).equals(slot)) {
                    // A daemon has left its rank's line of descent, and a rank can't note its arrival on a full disk.
                    attributeToClaim(
                            entry,
                            claimed,
                            Objects.requireNonNullElse(claimed.rank(), derived.rank()),
                            Objects.requireNonNullElse(claimed.holder(), derived.rankProcess()));
                } else if (!fromClaim
                        && orphan
                        && derived != null
                        && isOwn
                        && claimed.holder() != null
                        && isOrphanOf(entry, claimed, derived)) {
                    attributeToClaim(entry, claimed, derived.rank(), claimed.holder());
                }
            }
        }
    }

    /** A hook records the scheduler's tasks, and knows nothing of the ranks that torchrun or mpirun start in them. */
    private static boolean hasNestedLauncher(@Nullable RankMembership derived, Claim.Header record) {
        return derived != null
                && !derived.launch().launcher().equals(record.launcher())
                && !derived.launch().launcher().equals(Launcher.NONE.title());
    }

    /** A child whose parents ended before it was seen still has its rank's variables. */
    private boolean isOrphanOf(ClaimCollector.Entry entry, Claim.RankSlot claimed, RankMembership derived) {
        ProcessId launcher = entry.claim().header().launcherProcess();
        return entry.job().id().equals(derived.job().id())
                && Objects.equals(claimed.rank(), derived.rank())
                && !innerAncestry.contains(launcher)
                && launcher.startTicks() <= process().startTicks();
    }

    private void attributeToClaim(ClaimCollector.Entry entry, Claim.RankSlot claimed, int rank, ProcessId holder) {
        // A claim itself gives plans only to the ranks whose numbers it has.
        Slot plan = claimed.rank() == null ? claimed.slot() : null;
        membership = new RankMembership(entry.launch(), rank, claimed.localRank(), holder, plan);
        fromClaim = true;
    }
}
