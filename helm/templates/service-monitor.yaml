{{- define "gpuplace.endpoint" -}}
port: web
scheme: {{ include "gpuplace.scheme" . }}
interval: {{ .Values.serviceMonitor.interval }}
authorization:
  credentials: {name: {{ include "gpuplace.readToken" . | quote }}, key: token}
{{- if .Values.tls.existingSecret }}
tlsConfig:
  serverName: {{ include "gpuplace.host" . }}
  ca:
    configMap: {name: {{ quote .Values.tls.caConfigMap }}, key: ca.crt}
{{- end }}
{{- end -}}

{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "gpuplace.metadata" (list . "coordinator" (dict "labels" .Values.serviceMonitor.labels)) }}
spec:
  selector:
    matchLabels: {{- include "gpuplace.selector" (list . "coordinator") | nindent 6 }}
  endpoints:
    - path: /metrics
      {{- include "gpuplace.endpoint" . | nindent 6 }}
    {{- range until (int .Values.serviceMonitor.shards) }}
    - path: /metrics/gpus
      {{- include "gpuplace.endpoint" $ | nindent 6 }}
      params:
        shard: [{{ quote . }}]
        shards: [{{ quote $.Values.serviceMonitor.shards }}]
      {{- /* Every replica has the same series. Made alike, their targets become one, which goes through the Service. */}}
      relabelings:
        - {action: replace, targetLabel: __address__, replacement: "{{ include "gpuplace.host" $ }}:8750"}
        - {action: replace, targetLabel: job, replacement: {{ include "gpuplace.name" $ }}-gpus}
        - {action: replace, targetLabel: shard, replacement: {{ quote . }}}
        - {action: labeldrop, regex: pod|container}
    {{- end }}
{{- end }}
