{{- if .Values.agent.enabled }}
{{- $part := list . "agent" }}
apiVersion: apps/v1
kind: DaemonSet
{{ include "gpuplace.metadata" (append $part (dict "suffix" "agent")) }}
spec:
  updateStrategy:
    type: RollingUpdate
    {{- /* Never a surge: a node has one agent at a time. */}}
    rollingUpdate: {maxUnavailable: 10%, maxSurge: 0}
  selector:
    matchLabels: {{- include "gpuplace.selector" $part | nindent 6 }}
  template:
    {{- include "gpuplace.pod" $part | nindent 4 }}
      {{- if not (or .Values.agent.nodeSelector .Values.agent.affinity) }}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              {{- range list "nvidia.com/gpu.present" "feature.node.kubernetes.io/pci-10de.present" }}
              - matchExpressions:
                  - {key: {{ . }}, operator: In, values: ["true"]}
              {{- end }}
      {{- end }}
      hostPID: true
      initContainers:
        {{- /* The kubelet makes the folder for root alone, and every job's user must be able to leave a plan there. */}}
        - name: state
          {{- include "gpuplace.image" $part | nindent 10 }}
          command: [chmod, "1777", /run/gpuplace]
          resources: {{- toYaml .Values.agent.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: state, mountPath: /run/gpuplace}
      containers:
        - name: agent
          {{- include "gpuplace.image" $part | nindent 10 }}
          args: [agent]
          env:
            - name: GPUPLACE_NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - {name: GPUPLACE_COORDINATOR, value: "{{ include "gpuplace.scheme" . }}://{{ include "gpuplace.host" . }}:8750"}
            - {name: GPUPLACE_TOKEN_FILE, value: /etc/gpuplace/node/token}
            - {name: GPUPLACE_INTERVAL, value: {{ quote .Values.agent.interval }}}
            {{- if .Values.tls.caConfigMap }}
            - {name: GPUPLACE_CA_FILE, value: /etc/gpuplace/ca/ca.crt}
            {{- end }}
            {{- /* NVIDIA's runtime then adds every GPU and NVML. A request for nvidia.com/gpu would take them from the jobs. */}}
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: utility}
            {{- if .Values.agent.privileged }}
            - {name: NVIDIA_MIG_MONITOR_DEVICES, value: all}
            {{- end }}
            {{- with .Values.agent.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          resources: {{- toYaml .Values.agent.resources | nindent 12 }}
          securityContext:
            readOnlyRootFilesystem: true
            {{- if .Values.agent.privileged }}
            privileged: true
            {{- else }}
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
              add: [SYS_PTRACE, DAC_READ_SEARCH]
            {{- end }}
          volumeMounts:
            - {name: state, mountPath: /run/gpuplace}
            - {name: persistent, mountPath: /var/lib/gpuplace-agent}
            - {name: pods, mountPath: /var/log/pods, readOnly: true}
            {{- if .Values.agent.kubeletDirectory }}
            - {name: pod-resources, mountPath: /var/lib/kubelet/pod-resources, readOnly: true}
            {{- end }}
            - {name: token, mountPath: /etc/gpuplace/node, readOnly: true}
            {{- if .Values.tls.caConfigMap }}
            - {name: ca, mountPath: /etc/gpuplace/ca, readOnly: true}
            {{- end }}
            {{- with .Values.agent.volumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: state
          hostPath: {path: /run/gpuplace, type: DirectoryOrCreate}
        - name: persistent
          hostPath: {path: /var/lib/gpuplace-agent, type: DirectoryOrCreate}
        - name: pods
          hostPath: {path: /var/log/pods}
        {{- with .Values.agent.kubeletDirectory }}
        {{- /* The folder, since the kubelet makes its socket anew when it restarts. */}}
        - name: pod-resources
          hostPath: {path: {{ printf "%s/pod-resources" (trimSuffix "/" .) | quote }}, type: DirectoryOrCreate}
        {{- end }}
        - name: token
          secret:
            secretName: {{ include "gpuplace.nodeToken" . | quote }}
            items:
              - {key: token, path: token}
        {{- with .Values.tls.caConfigMap }}
        - name: ca
          configMap:
            name: {{ quote . }}
        {{- end }}
        {{- with .Values.agent.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "gpuplace.metadata" (append $part (dict "suffix" "agent")) }}
{{- end }}
