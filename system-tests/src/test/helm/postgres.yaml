apiVersion: v1
kind: Secret
metadata: {name: database}
stringData: {username: gpuplace, password: "p@ss word&="}
---
apiVersion: v1
kind: Service
metadata: {name: postgres}
spec: {selector: {app: postgres}, ports: [{port: 5432}]}
---
apiVersion: v1
kind: Pod
metadata: {name: postgres, labels: {app: postgres}}
spec:
  securityContext: {runAsUser: 999}
  volumes: [{name: database, secret: {secretName: database}}]
  containers:
    - name: postgres
      image: my-training:1
      volumeMounts: [{name: database, mountPath: /database}]
      readinessProbe: {tcpSocket: {port: 5432}, periodSeconds: 1}
      command:
        - bash
        - -ec
        - |
          initdb --no-sync --encoding=UTF8 --username=gpuplace --pwfile=/database/password /tmp/data
          echo 'host all all all scram-sha-256' >/tmp/data/pg_hba.conf
          exec postgres -D /tmp/data -h '*' -k /tmp
