package io.gpuplace.monitor.collect;

import io.gpuplace.api.Finding;
import io.gpuplace.api.NicReading;
import io.gpuplace.api.NodeTopology;
import io.gpuplace.api.Placement;
import io.gpuplace.api.XidEvent;
import io.gpuplace.job.SlurmJob;
import io.gpuplace.monitor.rules.NicRules;
import io.gpuplace.monitor.rules.PendingFinding;
import io.gpuplace.monitor.rules.RankFacts;
import io.gpuplace.placement.claim.Claim;
import io.gpuplace.placement.claim.Holding;
import io.gpuplace.system.linux.ExitWatcher;
import io.gpuplace.system.linux.ProcessId;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What the collectors gather for one report. A null field means that its collector failed, or lacked its own input.
 * That is not the same as an empty list: if no claims could be read, the jobs have not ended.
 */
public final class Sample {
    /** Set once the driver has answered, which can take seconds. */
    public Instant time = Instant.EPOCH;

    public DriverSample driver = DriverSample.NOT_READ;
    public List<XidEvent> xids = List.of();
    /** Taken before the claims and processes are read, so that those agree with every end in it. */
    public ExitWatcher.Exits exits = ExitWatcher.Exits.NONE;
    /** To the questions of earlier samples. */
    public Map<String, Optional<SlurmJob>> slurmAnswers = Map.of();
    /** Those of the node and its GPUs. A job's findings are kept with the job. */
    public final List<PendingFinding> findings = new ArrayList<>();

    public final List<NicReading> nics = new ArrayList<>();
    public List<NicRules.Fault> nicFaults = List.of();

    public @Nullable NodeTopology topology;
    /** This node's part of each running job. */
    public @Nullable List<Placement> jobs;
    /** The ranks of those jobs. */
    public List<RankFacts> ranks = List.of();
    /** The processes whose ends matter. */
    public final List<ProcessId> rankProcesses = new ArrayList<>();
    /** The pods whose jobs are not known yet. Their processes are left out, or they would show under another name. */
    final Set<String> awaitedPods = new LinkedHashSet<>();

    /** The jobs to ask Slurm about. */
    public final Set<String> slurmQuestions = new LinkedHashSet<>();

    /** How many microseconds each collector took, by name. */
    public final Map<String, Long> micros = new LinkedHashMap<>();
    /** What each failed collector threw, by name. */
    public final Map<String, Throwable> failures = new LinkedHashMap<>();

    @Nullable
    List<ClaimCollector.Entry> claims;

    /** By uid, how many ended claims had been removed to make room before the rest were read. Empty if none were read. */
    Map<String, Long> droppedClaims = Map.of();
    /** By uid, how many claims that had been passed on have gone since the last sample. */
    final Map<String, Long> goneClaims = new HashMap<>();

    ProcessCollector.@Nullable Result processes;

    /** The held slots of those claims. */
    final IdentityHashMap<Claim.RankSlot, Holding> holdings = new IdentityHashMap<>();

    /** Runs a collector, and records its time and any failure. */
    public void run(String name, Collector collector) {
        long started = System.nanoTime();
        try {
            collector.collect(this);
        } catch (RuntimeException | OutOfMemoryError failure) {
            // Any user can write claims, so running out of memory on them must not end the agent.
            failures.put(name, failure);
        }
        micros.put(name, (System.nanoTime() - started) / 1000);
    }

    public void raise(Finding finding) {
        findings.add(PendingFinding.immediate(finding));
    }
}
