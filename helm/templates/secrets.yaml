{{- /*
Three Secrets, since a kubelet may read the whole of any Secret that one of its pods mounts.
They are in one file because a random secret must be drawn only once.
*/ -}}
{{- range $value, $name := pick .Values.auth "existingSecret" "existingNodeToken" "existingReadToken" }}
{{- if $name }}
{{- $labels := lookup "v1" "Secret" $.Release.Namespace $name | dig "metadata" "labels" dict }}
{{- if and (get $labels "helm.sh/chart" | hasPrefix "gpuplace-") (get $labels "app.kubernetes.io/instance" | eq $.Release.Name) }}
{{- fail (printf "auth.%s names %s, which this chart made and would now delete. Copy its data to a Secret of another name." $value $name) }}
{{- end }}
{{- end }}
{{- end }}
{{- if not .Values.auth.existingSecret }}
{{- $stored := lookup "v1" "Secret" .Release.Namespace (include "gpuplace.signingSecret" .) | dig "data" "secret" "" | b64dec | trim }}
{{- $secret := .Values.auth.secret | default $stored | default (randAlphaNum 43) }}
apiVersion: v1
kind: Secret
{{ include "gpuplace.metadata" (list . "coordinator" (dict "suffix" "signing")) }}
data:
  secret: {{ b64enc $secret | quote }}
  previous-secret: {{ b64enc .Values.auth.previousSecret | quote }}
{{- if not .Values.auth.existingNodeToken }}
---
apiVersion: v1
kind: Secret
{{ include "gpuplace.metadata" (list . "agent" (dict "suffix" "node-token")) }}
data:
  token: {{ include "gpuplace.token" (list $secret "node") | b64enc | quote }}
{{- end }}
{{- if not .Values.auth.existingReadToken }}
---
apiVersion: v1
kind: Secret
{{ include "gpuplace.metadata" (list . "coordinator" (dict "suffix" "read-token")) }}
data:
  token: {{ include "gpuplace.token" (list $secret "read") | b64enc | quote }}
{{- end }}
{{- end }}
