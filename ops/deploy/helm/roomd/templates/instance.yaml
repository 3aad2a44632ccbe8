{{- $instance := list . "instance" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "roomd.name" . }}-instance
  labels: {{- include "roomd.selector" $instance | nindent 4 }}
spec:
  {{- if not .Values.instance.autoscaling.enabled }}
  replicas: {{ .Values.instance.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- include "roomd.selector" $instance | nindent 6 }}
  # Edges must have linked to a new instance before an old one drains.
  minReadySeconds: 2
  strategy:
    rollingUpdate: {maxSurge: {{ .Values.instance.maxSurge }}, maxUnavailable: 0}
  template:
    metadata: {{- include "roomd.podMetadata" $instance | nindent 6 }}
    spec:
      {{- include "roomd.pod" $instance | nindent 6 }}
      terminationGracePeriodSeconds: {{ add .Values.instance.drainSeconds 5 }}
      containers:
        - name: instance
          image: {{ .Values.instance.image | default .Values.edge.image | quote }}
          args:
            - supervise
            - --listen=0.0.0.0:7710
            - --admin-listen=0.0.0.0:7711
            {{- if .Values.allowFaults }}
            - --allow-faults
            {{- end }}
            {{- with .Values.instance.game }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: link, containerPort: 7710}
            - {name: admin, containerPort: 7711}
          env:
            {{- include "roomd.env" $instance | trim | nindent 12 }}
            - name: ROOMD__INSTANCE__NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: ROOMD__INSTANCE__ADVERTISE
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            # Equal within one rollout. Rooms go to the newest rollout, so each moves once.
            - name: ROOMD__INSTANCE__DEPLOYMENT
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['pod-template-hash']"}}
          {{- include "roomd.container" $instance | nindent 10 }}
