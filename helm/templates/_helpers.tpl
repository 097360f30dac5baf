{{/* As long as a release's name may be, so that two releases rarely meet in one. */}}
{{- define "gpuplace.name" -}}
{{- ternary .Release.Name (printf "%s-gpuplace" .Release.Name) (contains "gpuplace" .Release.Name) | replace "." "-" | trunc 53 | trimSuffix "-" -}}
{{- end -}}

{{- define "gpuplace.host" -}}
{{ include "gpuplace.name" . }}.{{ .Release.Namespace }}.svc
{{- end -}}

{{- define "gpuplace.scheme" -}}
{{ if .Values.tls.existingSecret }}https{{ else }}http{{ end }}
{{- end -}}

{{- define "gpuplace.signingSecret" -}}
{{ .Values.auth.existingSecret | default (printf "%s-signing" (include "gpuplace.name" .)) }}
{{- end -}}

{{- define "gpuplace.nodeToken" -}}
{{ .Values.auth.existingNodeToken | default (printf "%s-node-token" (include "gpuplace.name" .)) }}
{{- end -}}

{{- define "gpuplace.readToken" -}}
{{ .Values.auth.existingReadToken | default (printf "%s-read-token" (include "gpuplace.name" .)) }}
{{- end -}}

{{/* These two are empty for no. An upgrade with --reuse-values may lack the values altogether. */}}
{{- define "gpuplace.readsPods" -}}
{{ if and .Values.agent.enabled .Values.agent.kubeletDirectory .Values.agent.readPods }}yes{{ end }}
{{- end -}}

{{- define "gpuplace.marksNodes" -}}
{{ if (.Values.nodeHealth).enabled }}yes{{ end }}
{{- end -}}

{{/* The rest take a list: the root, then "coordinator" or "agent". */}}

{{- define "gpuplace.selector" -}}
app.kubernetes.io/name: gpuplace
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ index . 1 }}
{{- end -}}

{{- define "gpuplace.labels" -}}
{{- $root := first . -}}
{{ include "gpuplace.selector" . }}
app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $root.Release.Service }}
helm.sh/chart: {{ printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_" | quote }}
{{- end -}}

{{/* Also takes a dict with the name's "suffix", and further "labels" and "annotations", each if there are any. */}}
{{- define "gpuplace.metadata" -}}
{{- $more := last . -}}
metadata:
  name: {{ list (include "gpuplace.name" (first .)) $more.suffix | compact | join "-" | quote }}
  namespace: {{ (first .).Release.Namespace | quote }}
  labels: {{- merge (include "gpuplace.labels" . | fromYaml) ($more.labels | default dict) | toYaml | nindent 4 }}
  {{- with $more.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end -}}

{{- define "gpuplace.image" -}}
{{- $root := first . -}}
{{- $name := printf "gpuplace-%s:%s" (last .) ($root.Values.image.tag | default $root.Chart.AppVersion) -}}
image: {{ (get $root.Values (last .)).image | default (list (trimSuffix "/" $root.Values.image.registry) $name | compact | join "/") | quote }}
imagePullPolicy: {{ $root.Values.image.pullPolicy }}
{{- end -}}

{{/* A pod template's metadata, and the start of its spec. */}}
{{- define "gpuplace.pod" -}}
{{- $root := first . -}}
{{- $part := get $root.Values (last .) -}}
metadata:
  labels: {{- merge (include "gpuplace.selector" . | fromYaml) ($part.podLabels | default dict) | toYaml | nindent 4 }}
  {{- with $part.podAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  serviceAccountName: {{ include "gpuplace.name" $root }}-{{ last . }}
  {{- $agent := eq (last .) "agent" }}
  automountServiceAccountToken: {{ not (empty (include (ternary "gpuplace.readsPods" "gpuplace.marksNodes" $agent) $root)) }}
  {{- /* The links would be variables whose names begin with GPUPLACE_. */}}
  enableServiceLinks: false
  securityContext: {{- toYaml $part.podSecurityContext | nindent 4 }}
  {{- with $root.Values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  {{- range $field := list "priorityClassName" "runtimeClassName" "nodeSelector" "affinity" }}
  {{- with get $part $field }}
  {{- dict $field . | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- $tolerations := $part.tolerations | default list }}
  {{- /* Only the coordinator takes its taint away, so that taint must never keep it from running. */}}
  {{- if and (not $agent) (include "gpuplace.marksNodes" $root) }}
  {{- $tolerations = append $tolerations (dict "key" "gpuplace.io/unavailable" "operator" "Exists") }}
  {{- end }}
  {{- with $tolerations }}
  tolerations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end -}}
