{{- $edge := list . "edge" }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "roomd.name" . }}
  labels: {{- include "roomd.selector" $edge | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  {{- with .Values.service.ipFamilyPolicy }}
  ipFamilyPolicy: {{ . }}
  {{- end }}
  selector: {{- include "roomd.selector" $edge | nindent 4 }}
  ports:
    - {name: play, port: {{ .Values.service.port }}, targetPort: play}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "roomd.name" . }}-admin
  labels: {{- include "roomd.selector" $edge | nindent 4 }}
spec:
  selector: {{- include "roomd.selector" $edge | nindent 4 }}
  ports:
    - {name: admin, port: 7701, targetPort: admin}
