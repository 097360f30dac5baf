# For the nodes of kube-cluster, which have a driver but no container toolkit. Release 0.1.0's chart takes these too.
coordinator:
  env: [{name: GPUPLACE_COORDINATOR_OPTS, value: "-Xmx256m -XX:TieredStopAtLevel=1"}]
  resources: {requests: {cpu: 10m, memory: 256Mi}}
  nodeSelector: {kubernetes.io/hostname: n1}
agent:
  interval: 2s
  env:
    - {name: LD_LIBRARY_PATH, value: /driver}
    - {name: STANDIN_DIR, value: /stand-in}
    - {name: GPUPLACE_IDLE_AFTER, value: 2s}
  volumes:
    - {name: driver, hostPath: {path: /var/lib/driver}}
    - {name: stand-in, hostPath: {path: /var/lib/stand-in}}
  volumeMounts:
    - {name: driver, mountPath: /driver}
    - {name: stand-in, mountPath: /stand-in}
