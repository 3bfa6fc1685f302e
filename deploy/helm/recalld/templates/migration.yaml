# It runs before an upgrade replaces any pod, so a migration that fails leaves the old release serving.
# On a first install there may be no Postgres until the rest is there, and the services migrate as they start.
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "recalld.metadata" (list . "migration") | nindent 2 }}
  annotations:
    helm.sh/hook: post-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  template:
    metadata:
      labels: {{- include "recalld.labels" (list . "migration") | nindent 8 }}
    spec:
      {{- include "recalld.podSecurity" 10001 | nindent 6 }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.defaults.nodeSelector }}
      tolerations: {{ toJson .Values.defaults.tolerations }}
      restartPolicy: Never
      containers:
        - {{- include "recalld.container" . | nindent 10 }}
          args: [migrate]
          env:
            {{- range $variable, $value := merge (dict) .Values.env (dict "RECALLD_POSTGRES_WAIT" 240) }}
            - {name: {{ $variable }}, value: {{ $value | quote }}}
            {{- end }}
          resources: {{ toJson .Values.defaults.resources }}
