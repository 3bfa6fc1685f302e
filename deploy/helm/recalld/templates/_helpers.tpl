{{/* Short enough that "-knowledge" and a StatefulSet's suffixes still fit in a label. */}}
{{- define "recalld.name" -}}
{{- ternary .Release.Name (printf "%s-recalld" .Release.Name) (contains "recalld" .Release.Name) | trunc 40 | trimSuffix "-" -}}
{{- end -}}

{{- define "recalld.secretName" -}}
{{- .Values.existingSecret | default (include "recalld.name" .) -}}
{{- end -}}

{{- define "recalld.release" -}}
app.kubernetes.io/name: recalld
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* The next two take (list ROOT COMPONENT). */}}
{{- define "recalld.labels" -}}
{{ include "recalld.release" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "recalld.metadata" -}}
name: {{ include "recalld.name" (first .) }}-{{ last . }}
labels: {{- include "recalld.labels" . | nindent 2 }}
{{- end -}}

{{/* The next two meet the restricted pod security level. This one takes a user id. */}}
{{- define "recalld.podSecurity" -}}
automountServiceAccountToken: false
{{- /* A Service named `recalld` would otherwise set RECALLD_PORT to a URL. */}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: {{ . }}
  runAsGroup: {{ . }}
  fsGroup: {{ . }}
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- end -}}

{{- define "recalld.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end -}}

{{- define "recalld.container" -}}
name: recalld
image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{ include "recalld.containerSecurity" . }}
command: [recalld]
envFrom:
  - secretRef: {name: {{ include "recalld.secretName" . }}}
{{- end -}}

{{/* The variables of every part. They are in the pod's template, so that a change rolls the pods. */}}
{{- define "recalld.env" -}}
{{- $name := include "recalld.name" . }}
{{- $domain := printf "%s.svc.%s" .Release.Namespace .Values.clusterDomain }}
{{- $env := dict
  "RECALLD_PORT" .Values.ports.http
  "RECALLD_GRPC_PORT" .Values.ports.grpc
  "RECALLD_METRICS_PORT" .Values.ports.metrics
  "RECALLD_SERVICE_ADDRESS" (printf "dns:///%s-{service}.%s:%v" $name $domain .Values.ports.grpc)
  "RECALLD_ALLOWED_HOSTS" (printf "%s,%s.%s,%s.%s.svc,%s.%s" $name $name .Release.Namespace $name .Release.Namespace $name $domain)
  "RECALLD_PUBLIC_URL" (.Values.publicUrl | default (and .Values.ingress.host (printf "https://%s" .Values.ingress.host)))
  "RECALLD_DRAIN_DELAY" .Values.drainDelay
  "RECALLD_QDRANT_URL" .Values.qdrant.url
  "RECALLD_QDRANT_COLLECTION" .Values.qdrant.collection
  "RECALLD_QDRANT_SHARDS" .Values.qdrant.shards
  "RECALLD_QDRANT_REPLICAS" .Values.qdrant.replicas
}}
{{- if .Values.tls.secretName }}
{{- $env = merge $env (dict "RECALLD_TLS_CERT" "/tls/tls.crt" "RECALLD_TLS_KEY" "/tls/tls.key" "RECALLD_TLS_CA" "/tls/ca.crt") }}
{{- end }}
{{- range $variable, $value := mergeOverwrite $env .Values.env }}
- {name: {{ $variable }}, value: {{ $value | quote }}}
{{- end }}
{{- end -}}
