{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "roomd.name" . }}
  labels:
    {{- include "roomd.labels" . | nindent 4 }}
    {{- with .Values.podMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels: {{- include "roomd.labels" . | nindent 6 }}
  # By the name, RoomdDown knows a game whose pods have never answered.
  podTargetLabels: [app.kubernetes.io/name, app.kubernetes.io/component]
  podMetricsEndpoints:
    - {port: admin, path: /metrics, interval: {{ .Values.podMonitor.interval }}}
{{- end }}
