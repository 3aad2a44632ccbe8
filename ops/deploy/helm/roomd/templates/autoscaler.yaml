{{- range $role := list "edge" "instance" }}
{{- $scaling := include "roomd.autoscaling" (list $ $role) | fromJson }}
{{- if $scaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ include "roomd.name" $ }}-{{ $role }}
  labels: {{- include "roomd.selector" (list $ $role) | nindent 4 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "roomd.name" $ }}-{{ $role }}}
  minReplicas: {{ $scaling.minReplicas }}
  maxReplicas: {{ $scaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ $scaling.cpuPercent }}}
    {{- range $scaling.metrics }}
    - {{ toJson . }}
    {{- end }}
  behavior:
    # One at a time, so that a room or a player is not moved to a pod that is about to drain.
    # Edges go more slowly, because each one's players must reconnect.
    scaleDown:
      policies:
        - {type: Pods, value: 1, periodSeconds: {{ eq $role "edge" | ternary 300 60 }}}
{{- end }}
{{- end }}
