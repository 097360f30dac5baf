package io.gpuplace.systemtest.deploy;

import io.gpuplace.systemtest.support.Run;
import io.gpuplace.systemtest.support.Tree;
import java.io.IOException;
import java.nio.file.Path;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Makes of an MPIJob what Kubeflow's operator makes of it, which is packaged nowhere that the tests install from. */
final class MpiOperator {
    private final Cluster cluster;
    private final String namespace;
    private final JsonNode job;
    private final String name;

    /** Creates the MPIJob, and its workers. */
    MpiOperator(Cluster cluster, String namespace, Path example) throws IOException {
        this.cluster = cluster;
        this.namespace = namespace;
        job = cluster.kubectl(namespace, "create", "--output=json", "--filename=" + example)
                .json();
        name = job.at("/metadata/name").asString();

        Path key = cluster.folder.resolve("id_rsa");
        String keygen = Tree.cached("openssh/bin/ssh-keygen").toString();
        new Run(keygen, "-t", "ecdsa", "-N", "", "-f", key.toString()).succeed();
        cluster.kubectl(
                namespace,
                "create",
                "secret",
                "generic",
                "ssh",
                "--from-file=" + key,
                "--from-file=authorized_keys=" + key + ".pub");
        cluster.create(namespace, """
                {apiVersion: v1, kind: Service, metadata: {name: %s},
                 spec: {clusterIP: None, selector: {training.kubeflow.org/job-name: %1$s}}}
                """.formatted(name).transform(Chart.YAML::readTree));

        StringBuilder hosts = new StringBuilder();
        for (int index = 0;
                index < job.at("/spec/mpiReplicaSpecs/Worker/replicas").asInt();
                index++) {
            String worker = name + "-worker-" + index;
            cluster.create(namespace, pod("Worker", worker));
            hosts.append("%s.%s.%s.svc slots=%d%n"
                    .formatted(
                            worker,
                            name,
                            namespace,
                            job.at("/spec/slotsPerWorker").asInt()));
        }
        cluster.kubectl(namespace, "create", "configmap", "hosts", "--from-literal=hostfile=" + hosts);
    }

    void startLauncher() throws IOException {
        cluster.kubectl(
                namespace,
                "wait",
                "pods",
                "--for=condition=Ready",
                "--timeout=80s",
                "--selector=training.kubeflow.org/job-name=" + name);
        ObjectNode pod = pod("Launcher", name + "-launcher");
        mount(pod, "hosts", "configMap: {name: hosts}", "/etc/mpi");
        pod.withArray("/spec/containers/0/env")
                .add(Chart.YAML.readTree("{name: OMPI_MCA_orte_keep_fqdn_hostnames, value: 'true'}"))
                .add(Chart.YAML.readTree("{name: OMPI_MCA_orte_default_hostfile, value: /etc/mpi/hostfile}"));
        cluster.create(namespace, pod);
    }

    /** As it does once the launcher has ended. */
    void deleteWorkers() {
        cluster.kubectl(namespace, "delete", "pods", "--selector=training.kubeflow.org/job-role=Worker");
    }

    private ObjectNode pod(String role, String host) {
        ObjectNode pod = (ObjectNode) Chart.YAML.readTree(
                """
                apiVersion: v1
                kind: Pod
                metadata:
                  name: %s
                  labels: {training.kubeflow.org/job-name: %s, training.kubeflow.org/job-role: %s}
                  ownerReferences: [{apiVersion: kubeflow.org/v2beta1, kind: MPIJob, name: %2$s, uid: %s, controller: true}]
                """.formatted(host, name, role, job.at("/metadata/uid").asString()));
        pod.set(
                "spec",
                job.requiredAt("/spec/mpiReplicaSpecs/" + role + "/template/spec")
                        .deepCopy());
        pod.withObject("/spec").put("hostname", host).put("subdomain", name).put("restartPolicy", "Never");
        mount(
                pod,
                "ssh",
                "secret: {secretName: ssh}",
                job.at("/spec/sshAuthMountPath").asString());
        return pod;
    }

    private static void mount(ObjectNode pod, String volume, String source, String path) {
        pod.withArray("/spec/volumes").add(Chart.YAML.readTree("{name: %s, %s}".formatted(volume, source)));
        pod.withArray("/spec/containers/0/volumeMounts")
                .addObject()
                .put("name", volume)
                .put("mountPath", path);
    }
}
