{{- $edge := list . "edge" }}
{{- $drainMs := get (include "roomd.settings" $edge | fromJson) "ROOMD__EDGE__DRAIN_MS" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "roomd.name" . }}-edge
  labels: {{- include "roomd.selector" $edge | nindent 4 }}
spec:
  {{- include "roomd.replicas" $edge | nindent 2 }}
  selector:
    matchLabels: {{- include "roomd.selector" $edge | nindent 6 }}
  strategy:
    rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}
  template:
    metadata: {{- include "roomd.podMetadata" $edge | nindent 6 }}
    spec:
      {{- include "roomd.pod" $edge | nindent 6 }}
      terminationGracePeriodSeconds: {{ add .Values.edge.preStopSeconds (div (add $drainMs 999) 1000) 10 }}
      containers:
        - name: edge
          image: {{ required "edge.image must name roomd's image" .Values.edge.image | quote }}
          args:
            - edge
            - --listen={{ include "roomd.listenHost" . }}:7700
            - --admin-listen={{ include "roomd.listenHost" . }}:7701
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
