{{- if .Values.dashboards.enabled }}
{{- range $path, $_ := .Files.Glob "dashboards/*.json" }}
{{- $more := pick $.Values.dashboards "labels" "annotations" }}
---
apiVersion: v1
kind: ConfigMap
{{ include "gpuplace.metadata" (list $ "coordinator" (set $more "suffix" (base $path | trimSuffix ".json" | printf "%s-dashboard"))) }}
data:
  {{- /* Grafana's sidecar puts the files of all ConfigMaps in one folder. */}}
  gpuplace-{{ base $path }}: |
    {{- $.Files.Get $path | trim | nindent 4 }}
{{- end }}
{{- end }}
