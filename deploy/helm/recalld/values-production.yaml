# An example for a team. Copy it, and put in your own names.
image:
  repository: registry.example.com/recalld

existingSecret: recalld-secrets

qdrant:
  url: http://qdrant.qdrant.svc:6333
  replicas: 3

tls:
  secretName: recalld-grpc-tls

defaults:
  replicas: 2

parts:
  gateway:
    autoscaling: {enabled: true}
  index:
    autoscaling: {enabled: true}

ingress:
  host: recalld.example.com
  tlsSecretName: recalld-example-com
