{{- $name := include "recalld.name" . }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "recalld.labels" (list . "gateway") | nindent 4 }}
spec:
  selector: {{- include "recalld.labels" (list . "gateway") | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.ports.http }}, appProtocol: http}
    - {name: grpc, port: {{ .Values.ports.grpc }}, appProtocol: grpc}
{{- with .Values.ingress }}
{{- if .host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "recalld.metadata" (list $ "gateway") | nindent 2 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ . }}
  {{- end }}
  {{- if .tlsSecretName }}
  tls:
    - {hosts: [{{ .host | quote }}], secretName: {{ .tlsSecretName }}}
  {{- end }}
  rules:
    - host: {{ .host | quote }}
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: {{ $name }}, port: {name: http}}}}
{{- end }}
{{- end }}
