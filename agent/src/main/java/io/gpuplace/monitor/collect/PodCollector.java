package io.gpuplace.monitor.collect;

import io.gpuplace.api.Finding;
import io.gpuplace.base.Refusal;
import io.gpuplace.machine.GpuDevice;
import io.gpuplace.monitor.rules.PendingFinding;
import io.gpuplace.system.gpu.GpuSample;
import io.gpuplace.system.kubernetes.DeviceIds;
import io.gpuplace.system.kubernetes.Pod;
import io.gpuplace.system.kubernetes.PodResources;
import io.gpuplace.system.kubernetes.PodSource;
import io.gpuplace.system.node.LocalNode;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Follows the pods that hold GPUs, as the prolog and epilog do Slurm's jobs. The kubelet is asked at every sample, and the
 * API server only when a pod comes or goes.
 */
public final class PodCollector implements Collector {
    /** How long a pod's start or end waits for the API server, and how long a failure lasts before it is a finding. */
    private static final Duration GRACE = Duration.ofMinutes(1);

    private final PodSource source;
    private final PodRecords records;
    private final Path podLogs;
    private final InstantSource clock;

    /** The uids that each recorded pod's name had among the logs' folders. A new one may mean that it was replaced. */
    private final Map<String, List<String>> uids = new HashMap<>();

    private final Map<String, Instant> awaitedSince = new HashMap<>();
    private final Set<String> unnamed = new HashSet<>();
    private @Nullable String lookUpFailure;
    private boolean hasFailedInThisSample;
    private Instant lastSample = Instant.EPOCH;

    public PodCollector(LocalNode node, PodSource source, Path podLogs, InstantSource clock) {
        this.source = source;
        this.podLogs = podLogs;
        this.clock = clock;
        records = new PodRecords(node, clock);
    }

    @Override
    public void collect(Sample sample) {
        Map<String, PodResources> listed = new HashMap<>();
        try {
            source.list().forEach(pod -> listed.put(pod.fullName(), pod));
        } catch (IOException failure) {
            String message = "The kubelet does not say which pods hold GPUs (" + failure.getMessage()
                    + "). The agent must be root, with " + PodResources.SOCKET + " mounted.";
            sample.findings.add(new PendingFinding(Finding.warning("pods-unreadable", message), GRACE));
            return;
        }

        hasFailedInThisSample = false;
        Set<String> awaited = new HashSet<>();
        try {
            Map<String, List<String>> uidsNow = listed.isEmpty() ? Map.of() : Pods.uidsByName(podLogs);
            for (String name : records.names()) {
                List<String> known = uidsNow.getOrDefault(name, List.of());
                if (!listed.containsKey(name) || !known.equals(uids.get(name))) {
                    review(name, listed.containsKey(name), known, awaited);
                }
            }
            for (PodResources pod : listed.values()) {
                if (!records.names().contains(pod.fullName())) {
                    begin(pod, uidsNow.getOrDefault(pod.fullName(), List.of()), sample, awaited);
                }
            }
        } catch (Refusal _) {
            // The state directory can't be written, which the agent's store reports. The next sample tries again.
        }

        lastSample = clock.instant();
        awaitedSince.keySet().retainAll(awaited);
        uids.keySet().retainAll(records.names());
        unnamed.retainAll(records.names());
        if (!unnamed.isEmpty() && lookUpFailure != null) {
            sample.raise(Finding.warning(
                    "pods-unreadable",
                    "The API server was asked about a pod in vain (" + lookUpFailure + "), so some pods are shown as"
                            + " jobs of their own. The agent needs to reach it, and the right to get pods."));
        }
    }

    private void begin(PodResources listed, List<String> uidsOfName, Sample sample, Set<String> awaited) {
        String name = listed.fullName();
        List<GpuDevice> gpus = DeviceIds.gpusOf(
                listed.deviceIds(),
                sample.driver.devices().stream().map(GpuSample::gpu).toList());
        boolean mayLackSome = gpus.size() < listed.deviceIds().size() && !sample.driver.isComplete();
        if (!listed.deviceIds().isEmpty() && (gpus.isEmpty() || (mayLackSome && mayWait(name, awaited)))) {
            return;
        }

        Pod pod = Pod.named(listed.namespace(), listed.name(), uidsOfName.isEmpty() ? name : uidsOfName.getLast());
        try {
            pod = lookUp(name).orElse(pod);
        } catch (IOException _) {
            if (mayWait(name, awaited)) {
                sample.awaitedPods.add(name);
                return;
            }
            unnamed.add(name);
        }
        if (!pod.hasEnded()) {
            records.begin(pod, gpus);
            uids.put(name, uidsOfName);
        }
    }

    /** Ends a pod's record, unless that very pod goes on. */
    private void review(String name, boolean isListed, List<String> uidsOfName, Set<String> awaited) {
        String uid = records.uidOf(name);
        Optional<Pod> pod = Optional.empty();
        try {
            pod = lookUp(name);
        } catch (IOException _) {
            if (mayWait(name, awaited)) {
                return;
            }
        }

        String current =
                pod.map(found -> found.metadata().uid()).orElse(uidsOfName.isEmpty() ? uid : uidsOfName.getLast());
        if (isListed && (current.equals(uid) || uid.equals(name))) {
            uids.put(name, uidsOfName);
            return;
        }
        pod = pod.filter(_ -> current.equals(uid));
        // The kubelet lets a pod go a moment before it tells the API server how it ended, and lists none as it
        // restarts.
        boolean seemsToRun = pod.filter(
                        found -> !found.hasEnded() && found.metadata().deletionTimestamp() == null)
                .isPresent();
        if (!seemsToRun || !mayWait(name, awaited)) {
            records.end(name, pod.orElse(null), lastSample);
        }
    }

    /** After a failure of the server the others wait for the next sample, so that a slow server costs a sample one time-out. */
    private Optional<Pod> lookUp(String name) throws IOException {
        if (hasFailedInThisSample) {
            throw new IOException(lookUpFailure);
        }
        try {
            int slash = name.indexOf('/');
            return source.get(name.substring(0, slash), name.substring(slash + 1));
        } catch (IOException failure) {
            hasFailedInThisSample = !(failure instanceof PodSource.UnreadablePodException);
            lookUpFailure = String.valueOf(failure.getMessage());
            throw failure;
        }
    }

    private boolean mayWait(String name, Set<String> awaited) {
        awaited.add(name);
        Instant since = awaitedSince.computeIfAbsent(name, _ -> clock.instant());
        return Duration.between(since, clock.instant()).abs().compareTo(GRACE) < 0;
    }
}
