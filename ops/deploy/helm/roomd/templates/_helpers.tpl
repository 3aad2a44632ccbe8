{{/* Short enough to take a suffix and still name a Service. */}}
{{- define "roomd.name" -}}
{{ .Release.Name | trunc 50 | trimSuffix "-" }}
{{- end }}

{{/* A pod carries no version of the chart, or every upgrade would restart the edges. */}}
{{- define "roomd.labels" -}}
app.kubernetes.io/name: roomd
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes (list $ ROLE), as the rest do. */}}
{{- define "roomd.selector" -}}
{{ include "roomd.labels" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Settings may be nested, as --set makes them, or have dotted keys. Takes (list OUT PREFIX SETTINGS). */}}
{{- define "roomd.flatten" -}}
{{- $out := first . }}
{{- $prefix := index . 1 }}
{{- range $key, $value := last . }}
{{- $name := printf "%s__%s" $prefix ($key | replace "." "__" | upper) }}
{{- if kindIs "map" $value }}
{{- include "roomd.flatten" (list $out $name $value) }}
{{- else }}
{{- /* Through JSON, because a template prints a large number with an exponent. */}}
{{- $_ := set $out $name (kindIs "string" $value | ternary $value (toJson $value)) }}
{{- end }}
{{- end }}
{{- end }}

{{/* The keys of the Secret that a role gets, each with the setting that names its file. */}}
{{- define "roomd.secrets" -}}
store-url: store.url_file
cluster-secret: auth.cluster_secret_file
{{- if eq (last .) "edge" }}
admin-token: auth.admin_token_file
{{- if not (first .).Values.anonymous }}
join-secret: auth.join_secret_file
{{- end }}
{{- end }}
{{- end }}

{{- define "roomd.env" -}}
{{- $values := (first .).Values }}
{{- $own := dict "app.id" ($values.appId | default (first .).Release.Name) }}
{{- range $key, $setting := include "roomd.secrets" . | fromYaml }}
{{- $_ := set $own $setting (printf "/secrets/%s" $key) }}
{{- end }}
{{- if eq (last .) "edge" }}
{{- $_ := set $own "auth.anonymous" $values.anonymous }}
{{- else }}
{{- $_ := set $own "drain.timeout_ms" (mul $values.instance.drainSeconds 1000) }}
{{- end }}
{{- $env := dict }}
{{- range list $values.settings (get $values (last .)).settings $own }}
{{- include "roomd.flatten" (list $env "ROOMD" .) }}
{{- end }}
{{- range $name, $value := $env }}
- {name: {{ $name }}, value: {{ $value | quote }}}
{{- end }}
{{- end }}

{{- define "roomd.podMetadata" -}}
labels: {{- include "roomd.selector" . | nindent 2 }}
annotations: {{- toYaml (get (first .).Values (last .)).podAnnotations | nindent 2 }}
{{- end }}

{{- define "roomd.pod" -}}
{{- $values := (first .).Values }}
{{- $role := get $values (last .) -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext: {{ toJson $values.podSecurityContext }}
imagePullSecrets: {{ toJson $values.imagePullSecrets }}
nodeSelector: {{ toJson $role.nodeSelector }}
tolerations: {{ toJson $role.tolerations }}
affinity: {{ toJson $role.affinity }}
topologySpreadConstraints:
  - topologyKey: kubernetes.io/hostname
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- include "roomd.selector" . | nindent 8 }}
volumes:
  - name: secrets
    secret:
      secretName: {{ required "secretName must name an existing Secret" $values.secretName | quote }}
      defaultMode: 0440
      items:
        {{- range $key, $_ := include "roomd.secrets" . | fromYaml }}
        - {key: {{ $key }}, path: {{ $key }}}
        {{- end }}
  {{- range $values.extraVolumes }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{- define "roomd.container" -}}
{{- $values := (first .).Values -}}
imagePullPolicy: {{ $values.imagePullPolicy }}
securityContext: {{ toJson $values.securityContext }}
resources: {{ toJson (get $values (last .)).resources }}
# A bad setting or game ends the process before it can write a report.
terminationMessagePolicy: FallbackToLogsOnError
volumeMounts:
  - {name: secrets, mountPath: /secrets, readOnly: true}
  {{- range $values.extraVolumeMounts }}
  - {{ toJson . }}
  {{- end }}
startupProbe:
  httpGet: {path: /readyz, port: admin}
  periodSeconds: 1
  timeoutSeconds: 2
  failureThreshold: 60
readinessProbe:
  httpGet: {path: /readyz, port: admin}
  periodSeconds: 2
  timeoutSeconds: 2
# A backstop for a frozen process: edges move rooms long before this fails.
livenessProbe:
  httpGet: {path: /livez, port: admin}
  periodSeconds: 5
  timeoutSeconds: 3
  failureThreshold: 3
  terminationGracePeriodSeconds: 5
{{- end }}
