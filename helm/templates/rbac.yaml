{{- /* What belongs to no namespace has the release's in its name, so that two releases don't meet. */ -}}
{{- $name := include "gpuplace.name" . }}
{{- $wide := printf "%s.%s" $name .Release.Namespace }}
{{- $roles := dict }}
{{- if include "gpuplace.readsPods" . }}
{{- $_ := set $roles "agent" (list (dict "apiGroups" (list "") "resources" (list "pods") "verbs" (list "get"))) }}
{{- end }}
{{- if include "gpuplace.marksNodes" . }}
{{- $_ := set $roles "coordinator" (list
  (dict "apiGroups" (list "") "resources" (list "nodes") "verbs" (ternary (list "get" "patch") (list "get") .Values.nodeHealth.taint))
  (dict "apiGroups" (list "") "resources" (list "nodes/status") "verbs" (list "patch"))) }}
{{- end }}
{{- range $part, $rules := $roles }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $wide }}.{{ $part }}
  labels: {{- include "gpuplace.labels" (list $ $part) | nindent 4 }}
rules: {{- toYaml $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $wide }}.{{ $part }}
  labels: {{- include "gpuplace.labels" (list $ $part) | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $wide }}.{{ $part }}}
subjects:
  - {kind: ServiceAccount, name: "{{ $name }}-{{ $part }}", namespace: {{ quote $.Release.Namespace }}}
{{- end }}
{{- if include "gpuplace.marksNodes" . }}
{{- $labels := include "gpuplace.labels" (list . "coordinator") }}
---
{{- /* A node's events are kept in this namespace. */}}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $wide }}
  namespace: default
  labels: {{- $labels | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $wide }}
  namespace: default
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $wide }}}
subjects:
  - {kind: ServiceAccount, name: "{{ $name }}-coordinator", namespace: {{ quote .Release.Namespace }}}
{{- if .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy" }}
---
{{- /* A role can't tell one field of a node from another. */}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $wide }}
  labels: {{- $labels | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes, nodes/status]}
  matchConditions:
    - name: coordinator
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ $name }}-coordinator'
  validations:
    {{- range list "metadata.?labels" "metadata.?annotations" "metadata.?ownerReferences" "metadata.?finalizers"
      "spec.?unschedulable" "spec.?providerID" "spec.?podCIDR" "spec.?podCIDRs"
      "status.?addresses" "status.?allocatable" "status.?capacity" "status.?daemonEndpoints"
      "spec.?taints.orValue([]).filter(t, t.key != 'gpuplace.io/unavailable' || t.effect != 'NoSchedule')" }}
    - expression: {{ printf "object.%s == oldObject.%s" . . | quote }}
      message: gpuplace may change only its own condition and taint
    {{- end }}
    - expression: >-
        object.status.?conditions.orValue([]).all(c, c.type == 'GPUsUnavailable' || c in oldObject.status.conditions) &&
        oldObject.status.?conditions.orValue([]).all(c, c.type == 'GPUsUnavailable' || c in object.status.conditions)
      message: gpuplace may change only its own condition and taint
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $wide }}
  labels: {{- $labels | nindent 4 }}
spec:
  policyName: {{ $wide }}
  validationActions: [Deny]
{{- end }}
{{- end }}
