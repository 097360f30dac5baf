{{- /* A volume that is no longer used stays in the release, or Helm 3 could not roll back to a revision that has it. */ -}}
{{- $found := lookup "v1" "PersistentVolumeClaim" .Release.Namespace (printf "%s-data" (include "gpuplace.name" .)) }}
{{- $ours := dig "metadata" "annotations" "meta.helm.sh/release-name" "" $found | eq .Release.Name }}
{{- if or $ours (not (or .Values.database.url .Values.persistence.existingClaim)) }}
apiVersion: v1
kind: PersistentVolumeClaim
{{ include "gpuplace.metadata" (list . "coordinator" (dict "suffix" "data" "annotations" (dict "helm.sh/resource-policy" "keep"))) }}
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ .Values.persistence.size | quote }}
{{- end }}
