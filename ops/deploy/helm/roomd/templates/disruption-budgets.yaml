{{- range $role := list "edge" "instance" }}
{{- $budget := (get $.Values $role).disruptionBudget }}
{{- if $budget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "roomd.name" $ }}-{{ $role }}
  labels: {{- include "roomd.selector" (list $ $role) | nindent 4 }}
spec:
  maxUnavailable: {{ $budget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "roomd.selector" (list $ $role) | nindent 6 }}
{{- end }}
{{- end }}
