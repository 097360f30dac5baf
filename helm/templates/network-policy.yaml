{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "gpuplace.metadata" (list . "coordinator" (dict "suffix" "coordinator")) }}
spec:
  podSelector:
    matchLabels: {{- include "gpuplace.selector" (list . "coordinator") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: 8750
      from:
        - podSelector:
            matchLabels: {{- include "gpuplace.selector" (list . "agent") | nindent 14 }}
        {{- with .Values.networkPolicy.from }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- if .Values.agent.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "gpuplace.metadata" (list . "agent" (dict "suffix" "agent")) }}
spec:
  podSelector:
    matchLabels: {{- include "gpuplace.selector" (list . "agent") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  egress:
    - ports:
        - port: 8750
      to:
        - podSelector:
            matchLabels: {{- include "gpuplace.selector" (list . "coordinator") | nindent 14 }}
    {{- /* To anywhere, since a node-local cache is no pod that could be selected. OpenShift's DNS pods use 5353. */}}
    - ports:
        {{- range list 53 5353 }}
        - {port: {{ . }}, protocol: UDP}
        - {port: {{ . }}, protocol: TCP}
        {{- end }}
    {{- /* Nor is the API server. */}}
    {{- if include "gpuplace.readsPods" . }}
    - ports:
        - port: 443
        - port: 6443
    {{- end }}
{{- end }}
{{- end }}
