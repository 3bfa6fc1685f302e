{{- if not .Values.existingSecret }}
{{- $name := include "recalld.name" . }}
{{- range $store, $port := dict "postgres" 5432 "valkey" 6379 }}
apiVersion: v1
kind: Service
metadata: {{- include "recalld.metadata" (list $ $store) | nindent 2 }}
spec:
  selector: {{- include "recalld.labels" (list $ $store) | nindent 4 }}
  ports: [{port: {{ $port }}}]
---
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "recalld.metadata" (list . "postgres") | nindent 2 }}
spec:
  serviceName: {{ $name }}-postgres
  selector:
    matchLabels: {{- include "recalld.labels" (list . "postgres") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "recalld.labels" (list . "postgres") | nindent 8 }}
    spec:
      {{- include "recalld.podSecurity" 999 | nindent 6 }}
      containers:
        - name: postgres
          image: {{ .Values.trial.postgresImage }}
          {{- include "recalld.containerSecurity" . | nindent 10 }}
          # An error's details would put users' text in the log.
          args: [postgres, -c, log_error_verbosity=terse, -c, max_connections=200]
          env:
            - {name: POSTGRES_USER, value: recalld}
            - {name: POSTGRES_PASSWORD, valueFrom: {secretKeyRef: {name: {{ $name }}, key: POSTGRES_PASSWORD}}}
          readinessProbe: {exec: {command: [pg_isready, --host=127.0.0.1, --username=recalld]}, periodSeconds: 5}
          resources: {requests: {cpu: 250m, memory: 256Mi}, limits: {memory: 1Gi}}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql}
            - {name: run, mountPath: /var/run/postgresql}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: run, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.trial.storageClass }}
        storageClassName: {{ . }}
        {{- end }}
        resources: {requests: {storage: {{ .Values.trial.storage }}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "recalld.metadata" (list . "valkey") | nindent 2 }}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "recalld.labels" (list . "valkey") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "recalld.labels" (list . "valkey") | nindent 8 }}
    spec:
      {{- include "recalld.podSecurity" 999 | nindent 6 }}
      containers:
        - name: valkey
          image: {{ .Values.trial.valkeyImage }}
          {{- include "recalld.containerSecurity" . | nindent 10 }}
          command: [valkey-server, --requirepass, $(PASSWORD), --save, "", --maxmemory, 128mb, --maxmemory-policy, allkeys-lru]
          env:
            - {name: PASSWORD, valueFrom: {secretKeyRef: {name: {{ $name }}, key: VALKEY_PASSWORD}}}
          readinessProbe: {tcpSocket: {port: 6379}, periodSeconds: 5}
          resources: {requests: {cpu: 50m, memory: 64Mi}, limits: {memory: 256Mi}}
{{- end }}
