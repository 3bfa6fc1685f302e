{{- if .Values.networkPolicy.enabled }}
# Every pod of the release takes connections from the others, and from no one else but for metrics.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "recalld.metadata" (list . "inside") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "recalld.release" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {{- include "recalld.release" . | nindent 14 }}
    - from: {{ toJson .Values.networkPolicy.metricsFrom }}
      ports: [{port: {{ .Values.ports.metrics }}}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "recalld.metadata" (list . "gateway") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "recalld.labels" (list . "gateway") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from: {{ toJson .Values.networkPolicy.gatewayFrom }}
      ports: [{port: {{ .Values.ports.http }}}, {port: {{ .Values.ports.grpc }}}]
{{- end }}
