{{- $edge := list . "edge" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "roomd.name" . }}-edge
  labels: {{- include "roomd.selector" $edge | nindent 4 }}
spec:
  replicas: {{ .Values.edge.replicas }}
  selector:
    matchLabels: {{- include "roomd.selector" $edge | nindent 6 }}
  strategy:
    rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}
  template:
    metadata: {{- include "roomd.podMetadata" $edge | nindent 6 }}
    spec:
      {{- include "roomd.pod" $edge | nindent 6 }}
      terminationGracePeriodSeconds: {{ add .Values.edge.preStopSeconds 10 }}
      containers:
        - name: edge
          image: {{ required "edge.image must name roomd's image" .Values.edge.image | quote }}
          args:
            - edge
            - --listen=0.0.0.0:7700
            - --admin-listen=0.0.0.0:7701
            {{- if .Values.allowFaults }}
            - --allow-faults
            {{- end }}
          ports:
            - {name: play, containerPort: 7700}
            - {name: admin, containerPort: 7701}
          env: {{- include "roomd.env" $edge | trim | nindent 12 }}
          {{- with .Values.edge.preStopSeconds }}
          lifecycle:
            preStop:
              sleep: {seconds: {{ . }}}
          {{- end }}
          {{- include "roomd.container" $edge | nindent 10 }}
