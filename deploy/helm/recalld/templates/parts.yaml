{{- range $part, $own := .Values.parts }}
{{- $values := mergeOverwrite (deepCopy $.Values.defaults) $own }}
{{- $it := list $ $part }}
{{- /* Each pod on Qdrant Edge has an index of its own, so there must never be two. */}}
{{- $single := and (eq $part "index") (not $.Values.qdrant.url) }}
{{- if and $single (or (gt (int $own.replicas) 1) (dig "autoscaling" "enabled" false $own)) }}
{{- fail "More than one replica of index needs a Qdrant server: set qdrant.url." }}
{{- end }}
{{- $scaled := and $values.autoscaling.enabled (not $single) }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "recalld.metadata" $it | nindent 2 }}
spec:
  {{- if not $scaled }}
  replicas: {{ ternary 1 $values.replicas $single }}
  {{- end }}
  {{- if $single }}
  strategy: {type: Recreate}
  {{- else }}
  strategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}
  # The new pod must be in DNS before the old one leaves.
  minReadySeconds: {{ $.Values.drainDelay }}
  {{- end }}
  selector:
    matchLabels: {{- include "recalld.labels" $it | nindent 6 }}
  template:
    metadata:
      labels: {{- include "recalld.labels" $it | nindent 8 }}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: {{ $.Values.ports.metrics | quote }}
    spec:
      {{- include "recalld.podSecurity" 10001 | nindent 6 }}
      imagePullSecrets: {{ toJson $.Values.image.pullSecrets }}
      nodeSelector: {{ toJson $values.nodeSelector }}
      tolerations: {{ toJson $values.tolerations }}
      terminationGracePeriodSeconds: {{ add $.Values.drainDelay 30 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "recalld.labels" $it | nindent 14 }}
      containers:
        - {{- include "recalld.container" $ | nindent 10 }}
          args: [serve, {{ $part }}]
          env: {{- include "recalld.env" $ | trim | nindent 12 }}
          ports:
            - {name: grpc, containerPort: {{ $.Values.ports.grpc }}}
            - {name: metrics, containerPort: {{ $.Values.ports.metrics }}}
            {{- if eq $part "gateway" }}
            - {name: http, containerPort: {{ $.Values.ports.http }}}
            {{- end }}
          startupProbe: {httpGet: {path: /livez, port: metrics}, periodSeconds: 2, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /livez, port: metrics}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 5, timeoutSeconds: 4}
          resources: {{ toJson $values.resources }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            {{- if $.Values.tls.secretName }}
            - {name: tls, mountPath: /tls, readOnly: true}
            {{- end }}
      volumes:
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        {{- with $.Values.tls.secretName }}
        - {name: tls, secret: {secretName: {{ . }}}}
        {{- end }}
{{- if ne $part "gateway" }}
---
# Headless, so that a caller connects to every replica and balances each call.
apiVersion: v1
kind: Service
metadata: {{- include "recalld.metadata" $it | nindent 2 }}
spec:
  clusterIP: None
  # gRPC finds out for itself which pods answer. After an empty lookup it backs off, for up to two minutes.
  publishNotReadyAddresses: true
  selector: {{- include "recalld.labels" $it | nindent 4 }}
  ports:
    - {name: grpc, port: {{ $.Values.ports.grpc }}, appProtocol: grpc}
{{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "recalld.metadata" $it | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "recalld.labels" $it | nindent 6 }}
{{- if $scaled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "recalld.metadata" $it | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "recalld.name" $ }}-{{ $part }}}
  minReplicas: {{ $values.replicas }}
  maxReplicas: {{ $values.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: {{ $values.autoscaling.cpuPercent }}}}
{{- end }}
{{- end }}
