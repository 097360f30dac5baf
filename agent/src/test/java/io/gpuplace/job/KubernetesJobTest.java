package io.gpuplace.job;

import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.api.Limits;
import io.gpuplace.system.kubernetes.Pod;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The labels are those that each controller's source sets. Here they all stand among the annotations too. */
class KubernetesJobTest {
    private static KubernetesJob of(String kind, String owner, String labels) {
        Map<String, String> all = Environments.of(labels.replace("JOBSET", "jobset.sigs.k8s.io")
                .replace("LWS", "leaderworkerset.sigs.k8s.io")
                .replace("INDEX", "batch.kubernetes.io/job-completion-index"));
        List<Pod.Owner> owners = kind == null ? List.of() : List.of(new Pod.Owner(kind, owner, "uid-" + owner, true));
        return KubernetesJob.of(new Pod.Metadata("team", "pod", "uid", all, all, owners, null));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
                        |                | ''                                                  | team.pod   |   | 0 |
            Node        | n1             | ''                                                  | team.pod   |   | 0 |
            Job         | train          | INDEX=3                                             | team.train | 3 | 0 |
            Job         | train          | INDEX=99999999                                      | team.train |   | 0 |
            MPIJob      | train          | training.kubeflow.org/job-name=train                | team.train |   | 0 |
            Job         | train-launcher | training.kubeflow.org/job-name=train                | team.train |   | 0 |
            PyTorchJob  | train          | training.kubeflow.org/job-name=train                | team.train |   | 0 |
            Job         | train-node-0   | JOBSET/jobset-name=train JOBSET/restart-attempt=2 INDEX=1 | team.train | 1 | 0 | 2
            Job         | train-node-0   | JOBSET/jobset-name=train JOBSET/restart-attempt=1000001 | team.train | | 0 |
            Unknown     | a/b c          | ''                                                  | team.a_b_c |   | 0 |
            StatefulSet | serve-1        | LWS/name=serve LWS/worker-index=2 LWS/size=4        | team.serve | 2 | 4 |
            StatefulSet | serve-1        | LWS/name=serve LWS/worker-index=4 LWS/size=4        | team.serve | 4 | 0 |
            ReplicaSet  | serve-5d8f     | pod-template-hash=5d8f                              | team.serve |   | 0 |
            RayCluster  | ray            | ''                                                  | team.ray   |   | 0 |
            """)
    void aPodsJobIsWhatItsUserMade(
            String kind, String owner, String labels, String id, Integer index, int size, Integer restarts) {
        KubernetesJob job = of(kind, owner, labels);

        assertThat(job.allocation().id()).isEqualTo(id);
        assertThat(job.allocation().restarts()).isEqualTo(restarts);
        assertThat(job.role().index()).isEqualTo(index);
        assertThat(job.role().size()).isEqualTo(size);
    }

    @Test
    void aLeaderAndItsWorkersCountTogetherThoughTheirOwnersDiffer() {
        String group = of("StatefulSet", "serve", "LWS/name=serve LWS/group-index=1")
                .role()
                .group();

        assertThat(of("StatefulSet", "serve-1", "LWS/name=serve LWS/group-index=1")
                        .role()
                        .group())
                .isEqualTo(group);
        assertThat(of("StatefulSet", "serve", "LWS/name=serve LWS/group-index=0")
                        .role()
                        .group())
                .isNotEqualTo(group);
    }

    @Test
    void theLongestNamesStayApartAndFitTheCoordinator() {
        String id = of("Job", "a".repeat(253), "").allocation().id();

        assertThat(id + Allocations.EXTERN).hasSizeLessThanOrEqualTo(Limits.NAME_LENGTH);
        assertThat(of("Job", "a".repeat(252) + "b", "").allocation().id()).isNotEqualTo(id);
        // Each of these takes two chars in Java, and four bytes in a file.
        assertThat(of("Unknown", "\uD83D\uDE00".repeat(120), "").allocation().id())
                .isEqualTo("team." + "_".repeat(120));
    }
}
