{{- if .Values.prometheusRule.enabled }}
{{- $docs := .Values.prometheusRule.docsUrl | trimSuffix "/" | default "docs" }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "gpuplace.metadata" (list . "coordinator" (dict "labels" .Values.prometheusRule.labels)) }}
spec: {{- .Files.Get "prometheus/alerts.yml" | replace "runbook_url: docs/" (printf "runbook_url: %s/" $docs) | fromYaml | toYaml | nindent 2 }}
{{- end }}
