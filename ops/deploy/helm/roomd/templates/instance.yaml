{{- $canary := .Values.canary | default dict }}
{{- $images := dict "instance" (.Values.instance.image | default .Values.edge.image) }}
{{- if $canary.enabled }}
{{- $_ := set $images "canary" (required "canary.image must name the new version's image" $canary.image) }}
{{- end }}
{{- /* The canary is a component of its own, so that nothing which selects the stable pods counts it. */}}
{{- range $role, $image := $images }}
{{- $instance := list $ $role }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "roomd.name" $ }}-{{ $role }}
  labels: {{- include "roomd.selector" $instance | nindent 4 }}
spec:
  {{- if eq $role "canary" }}
  replicas: {{ dig "replicas" 1 $canary }}
  {{- else }}
  {{- include "roomd.replicas" $instance | nindent 2 }}
  {{- end }}
  selector:
    matchLabels: {{- include "roomd.selector" $instance | nindent 6 }}
  # Edges must have linked to a new instance before an old one drains.
  minReadySeconds: 2
  strategy:
    rollingUpdate: {maxSurge: {{ $.Values.instance.maxSurge }}, maxUnavailable: 0}
  template:
    metadata: {{- include "roomd.podMetadata" $instance | nindent 6 }}
    spec:
      {{- include "roomd.pod" $instance | nindent 6 }}
      terminationGracePeriodSeconds: {{ add $.Values.instance.drainSeconds 5 }}
      containers:
        - name: instance
          image: {{ quote $image }}
          args:
            - supervise
            - --listen={{ include "roomd.listenHost" $ }}:7710
            - --admin-listen={{ include "roomd.listenHost" $ }}:7711
            {{- if $.Values.allowFaults }}
            - --allow-faults
            {{- end }}
            {{- with $.Values.instance.game }}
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
{{- end }}
