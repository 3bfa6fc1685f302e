{{- if not .Values.existingSecret }}
{{- $name := include "recalld.name" . }}
{{- /* An upgrade keeps the secrets that the install made. */}}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
{{- $made := dict }}
{{- range list "RECALLD_SERVICE_KEY" "RECALLD_FIRST_KEY" "POSTGRES_PASSWORD" "VALKEY_PASSWORD" }}
{{- $_ := set $made . (get $kept . | b64dec | default (randAlphaNum 40)) }}
{{- end }}
{{- $_ := set $made "RECALLD_POSTGRES_URL" (printf "postgresql://recalld:%s@%s-postgres/recalld" $made.POSTGRES_PASSWORD $name) }}
{{- $_ := set $made "RECALLD_REDIS_URL" (printf "redis://:%s@%s-valkey:6379" $made.VALKEY_PASSWORD $name) }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  labels: {{- include "recalld.release" . | nindent 4 }}
  annotations:
    # The database's volume outlives an uninstall, and only this password opens it.
    helm.sh/resource-policy: keep
data:
  {{- range $key, $value := $made }}
  {{ $key }}: {{ b64enc $value }}
  {{- end }}
{{- end }}
