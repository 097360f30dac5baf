apiVersion: v1
kind: Service
{{ include "gpuplace.metadata" (list . "coordinator" (dict "annotations" .Values.service.annotations)) }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "gpuplace.selector" (list . "coordinator") | nindent 4 }}
  ports:
    - {name: web, port: 8750, targetPort: web, appProtocol: {{ include "gpuplace.scheme" . }}}
