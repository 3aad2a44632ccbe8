{{- $scaling := .Values.instance.autoscaling }}
{{- if $scaling.enabled }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ include "roomd.name" . }}-instance
  labels: {{- include "roomd.selector" (list . "instance") | nindent 4 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "roomd.name" . }}-instance}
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
    # One at a time, so that a room is not moved to an instance that is about to drain.
    scaleDown:
      policies:
        - {type: Pods, value: 1, periodSeconds: 60}
{{- end }}
