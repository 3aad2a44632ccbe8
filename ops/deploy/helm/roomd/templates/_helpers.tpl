{{/*
`helm upgrade --reuse-values` ignores this chart's values.yaml, so a value that an earlier chart lacked may be missing.
The templates therefore repeat the defaults of such values.
*/}}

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

{{/* The section of the values that describes a role's pods. */}}
{{- define "roomd.section" -}}
{{ eq (last .) "edge" | ternary "edge" "instance" }}
{{- end }}

{{/* The host of a listener, as it stands before a port. */}}
{{- define "roomd.listenHost" -}}
{{- $address := .Values.listenAddress | default "::" }}
{{- contains ":" $address | ternary (printf "[%s]" $address) $address }}
{{- end }}

{{/* A role's autoscaling values, as JSON. */}}
{{- define "roomd.autoscaling" -}}
{{- $scaling := dict "enabled" false "setReplicas" true }}
{{- if eq (last .) "edge" }}
{{- $scaling = merge $scaling (dict "minReplicas" 2 "maxReplicas" 8 "cpuPercent" 60) }}
{{- end }}
{{- range $key, $value := (get (first .).Values (last .)).autoscaling }}
{{- $_ := set $scaling $key $value }}
{{- end }}
{{- toJson $scaling }}
{{- end }}

{{/*
A Deployment whose `replicas` is taken away falls to one pod, until its autoscaler next looks. So under an autoscaler the
field stays, and repeats the count that the cluster has. With server-side apply it can go once the autoscaler has written
it, and should, because a rollback to a stale count would conflict.
*/}}
{{- define "roomd.replicas" -}}
{{- $root := first . }}
{{- $count := (get $root.Values (last .)).replicas }}
{{- $scaling := include "roomd.autoscaling" . | fromJson }}
{{- if not $scaling.enabled -}}
replicas: {{ $count }}
{{- else if $scaling.setReplicas }}
{{- $name := printf "%s-%s" (include "roomd.name" $root) (last .) }}
{{- $live := lookup "apps/v1" "Deployment" $root.Release.Namespace $name }}
{{- $isApplied := false }}
{{- $isScaled := false }}
{{- range dig "metadata" "managedFields" list $live }}
{{- $isApplied = or $isApplied (and (eq .manager "helm") (eq .operation "Apply")) }}
{{- $isScaled = or $isScaled (eq (get . "subresource") "scale") }}
{{- end }}
{{- if not (and $isApplied $isScaled) -}}
replicas: {{ dig "spec" "replicas" (max $count $scaling.minReplicas | min $scaling.maxReplicas) $live }}
{{- end }}
{{- end }}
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
{{- if (first .).Values.adminTokens }}
admin-tokens: auth.admin_tokens_file
{{- end }}
{{- if not (or (first .).Values.anonymous (first .).Values.hostedLoginOnly) }}
join-secret: auth.join_secret_file
{{- end }}
{{- range $name, $_ := (first .).Values.endpoints }}
endpoint-{{ $name }}: endpoints.{{ $name }}.secret_file
{{- end }}
{{- end }}
{{- end }}

{{/* A role's settings as JSON, by the names of their variables. */}}
{{- define "roomd.settings" -}}
{{- $values := (first .).Values }}
{{- $own := dict "app.id" ($values.appId | default (first .).Release.Name) }}
{{- range $key, $setting := include "roomd.secrets" . | fromYaml }}
{{- $_ := set $own $setting (printf "/secrets/%s" $key) }}
{{- end }}
{{- if eq (last .) "edge" }}
{{- $_ := set $own "auth.anonymous" $values.anonymous }}
{{- $_ := set $own "endpoints" ($values.endpoints | default dict) }}
{{- if not (kindIs "invalid" $values.edge.drainSeconds) }}
{{- $_ := set $own "edge.drain_ms" (mul $values.edge.drainSeconds 1000) }}
{{- end }}
{{- else }}
{{- $_ := set $own "drain.timeout_ms" (mul $values.instance.drainSeconds 1000) }}
{{- /* The canary's own settings may name the other engine, so that one can be tried on a share of the rooms. */}}
{{- $canaryOwn := dict }}
{{- if eq (last .) "canary" }}
{{- include "roomd.flatten" (list $canaryOwn "ROOMD" $values.canary.settings) }}
{{- end }}
{{- if and $values.instance.engine (not (hasKey $canaryOwn "ROOMD__SCRIPT__ENGINE")) }}
{{- $_ := set $own "script.engine" $values.instance.engine }}
{{- end }}
{{- end }}
{{- $env := dict }}
{{- $layers := list $values.settings (get $values (include "roomd.section" .)).settings }}
{{- if eq (last .) "canary" }}
{{- $layers = append $layers $values.canary.settings }}
{{- end }}
{{- range append $layers $own }}
{{- include "roomd.flatten" (list $env "ROOMD" .) }}
{{- end }}
{{- toJson $env }}
{{- end }}

{{- define "roomd.env" -}}
{{- $values := (first .).Values }}
{{- range $name, $value := include "roomd.settings" . | fromJson }}
- {name: {{ $name }}, value: {{ $value | quote }}}
{{- end }}
{{- /* A role's own variable replaces a common one, because the API server may refuse a name that comes twice. */}}
{{- $own := (get $values (include "roomd.section" .)).extraEnv | default list }}
{{- $names := list }}
{{- range $own }}
{{- $names = append $names .name }}
{{- end }}
{{- range $values.extraEnv }}
{{- if not (has .name $names) }}
- {{ toJson . }}
{{- end }}
{{- end }}
{{- range $own }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{- define "roomd.podMetadata" -}}
{{- $section := include "roomd.section" . }}
{{- $role := get (first .).Values $section }}
{{- $selector := include "roomd.selector" . -}}
labels: {{- $selector | nindent 2 }}
  {{- range $key, $value := $role.podLabels }}
  {{- if hasKey (fromYaml $selector) $key }}
  {{- fail (printf "%s.podLabels may not set %s, by which the chart selects its pods" $section $key) }}
  {{- end }}
  {{ quote $key }}: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
  {{- end }}
annotations: {{- toYaml $role.podAnnotations | nindent 2 }}
{{- end }}

{{- define "roomd.pod" -}}
{{- $values := (first .).Values }}
{{- $role := get $values (include "roomd.section" .) -}}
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
resources: {{ toJson (get $values (include "roomd.section" .)).resources }}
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
