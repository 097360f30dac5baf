# Eight ranks in two pods, for Kubeflow's MPI operator. Each rank gets one of its pod's GPUs and the cores near it.
# Put in your own images and program. The job's image needs glibc, bash, util-linux, hwloc, Open MPI and sshd.
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: train
spec:
  slotsPerWorker: 4
  runPolicy:
    cleanPodPolicy: Running
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      template:
        spec:
          containers:
            - name: launcher
              image: my-training:1
              env:
                - name: NAMESPACE
                  valueFrom:
                    fieldRef: {fieldPath: metadata.namespace}
                - name: MPIJOB
                  valueFrom:
                    fieldRef: {fieldPath: "metadata.labels['training.kubeflow.org/job-name']"}
                # Open MPI's own id can repeat from one container to the next.
                - {name: GPUPLACE_JOB_ID, value: $(NAMESPACE).$(MPIJOB)}
              # The ranks start through ssh, so they get only the variables that -x names.
              command: [mpirun, --allow-run-as-root, -np, "8", --bind-to, none, -x, GPUPLACE_JOB_ID]
              args: [/opt/gpuplace/bin/gpuplace, run, --, python3, train.py]
    Worker:
      replicas: 2
      template:
        spec:
          initContainers:
            # Not needed if the job's image has gpuplace. Its start-up caches need the files' times kept.
            - name: gpuplace
              image: gpuplace-agent:0.1.0
              command: [sh, -c, cp -RP --preserve=timestamps /opt/gpuplace/* /copy]
              volumeMounts:
                - {name: gpuplace, mountPath: /copy}
          containers:
            - name: worker
              image: my-training:1
              resources:
                limits:
                  nvidia.com/gpu: 4
              volumeMounts:
                - {name: gpuplace, mountPath: /opt/gpuplace, readOnly: true}
                - {name: state, mountPath: /run/gpuplace}
          volumes:
            - name: gpuplace
              emptyDir: {}
            # Through this the agent learns the plan. Without it, the job is placed and shown all the same, as unplanned.
            - name: state
              hostPath: {path: /run/gpuplace, type: Directory}
