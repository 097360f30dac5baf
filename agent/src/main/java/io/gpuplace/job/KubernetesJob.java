package io.gpuplace.job;

import io.gpuplace.api.AllocationRef;
import io.gpuplace.api.Limits;
import io.gpuplace.base.Digest;
import io.gpuplace.base.Text;
import io.gpuplace.system.kubernetes.Pod;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The job that a pod is part of, as its user knows it: an MPIJob, a JobSet or a Deployment, say. A pod's owner and labels
 * tell, so each node comes to the same answer without asking for anything but the pod.
 */
public record KubernetesJob(AllocationRef allocation, PodRole role) {
    private static final String JOB_SET = "jobset.sigs.k8s.io/";
    private static final String LEADER_WORKER_SET = "leaderworkerset.sigs.k8s.io/";
    private static final int MAX_ID_LENGTH = Limits.NAME_LENGTH - Allocations.EXTERN.length();
    private static final int MAX_NUMBER = 1_000_000;

    public static KubernetesJob of(Pod.Metadata pod) {
        Map<String, String> labels = pod.labels();
        String name = pod.namespace() + "/" + pod.name();
        // A static pod's owner is its node.
        Pod.Owner owner = pod.ownerReferences().stream()
                .filter(reference -> Boolean.TRUE.equals(reference.controller()))
                .filter(reference -> !reference.kind().equals("Node"))
                .findFirst()
                .orElse(new Pod.Owner("Pod", pod.name(), pod.uid(), null));
        PodRole role = new PodRole(
                name,
                Digest.of(List.of(owner.uid())),
                number(pod.annotations().get("batch.kubernetes.io/job-completion-index")),
                0);

        String jobSet = labels.get(JOB_SET + "jobset-name");
        if (jobSet != null) {
            Integer restarts = number(labels.get(JOB_SET + "restart-attempt"));
            return new KubernetesJob(allocation(pod, jobSet, labels.get(JOB_SET + "jobset-uid"), restarts), role);
        }
        String leaderWorkerSet = labels.get(LEADER_WORKER_SET + "name");
        if (leaderWorkerSet != null) {
            Integer index = number(labels.get(LEADER_WORKER_SET + "worker-index"));
            Integer size = number(pod.annotations().get(LEADER_WORKER_SET + "size"));
            return new KubernetesJob(
                    allocation(pod, leaderWorkerSet, null, null),
                    new PodRole(
                            name,
                            labels.getOrDefault(LEADER_WORKER_SET + "group-index", "0"),
                            index,
                            size != null && index != null && index < size ? size : 0));
        }
        String kubeflow = labels.get("training.kubeflow.org/job-name");
        if (kubeflow != null) {
            // An MPIJob's launcher, which may have GPUs too, belongs to a Job in between.
            String uid = owner.name().equals(kubeflow) ? owner.uid() : null;
            return new KubernetesJob(allocation(pod, kubeflow, uid, null), role);
        }
        String revision = "-" + labels.get("pod-template-hash");
        if (owner.kind().equals("ReplicaSet") && owner.name().endsWith(revision)) {
            String deployment = owner.name().substring(0, owner.name().length() - revision.length());
            return new KubernetesJob(allocation(pod, deployment, null, null), role);
        }
        return new KubernetesJob(allocation(pod, owner.name(), owner.uid(), null), role);
    }

    /** Any user can write any label, and the coordinator refuses more than a million ranks or restarts. */
    private static @Nullable Integer number(@Nullable String text) {
        int number = Text.natural(text).orElse(MAX_NUMBER);
        return number < MAX_NUMBER ? number : null;
    }

    /** A namespace has no dot. The API server takes any text as an owner's name. */
    private static AllocationRef allocation(
            Pod.Metadata pod, String name, @Nullable String uid, @Nullable Integer restarts) {
        String id = pod.namespace() + "." + name.replaceAll("[^\\w.:-]", "_");
        if (id.length() > MAX_ID_LENGTH) {
            id = id.substring(0, 80) + "-" + Digest.of(List.of(id));
        }
        return new AllocationRef(
                AllocationRef.KUBERNETES,
                id,
                null,
                uid == null ? null : Digest.of(List.of(uid)),
                restarts,
                Allocations.name(name),
                pod.namespace());
    }
}
