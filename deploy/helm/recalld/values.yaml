# The defaults are a trial: one replica of each part, with a Postgres and a Valkey of its own.
# values-production.yaml shows outside stores, replicas, TLS and an ingress.

image:
  # Build deploy/Dockerfile and push it to a registry that the cluster can reach.
  repository: recalld
  # The chart's appVersion, if empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# A Secret of yours, in place of the one that the chart generates. Its keys are variables: RECALLD_SERVICE_KEY,
# RECALLD_POSTGRES_URL, RECALLD_REDIS_URL, and if need be RECALLD_FIRST_KEY and RECALLD_QDRANT_API_KEY.
# The chart then runs no Postgres and no Valkey.
existingSecret: ""

qdrant:
  # Without it, `index` is a single pod on Qdrant Edge, which rebuilds itself from Postgres when it is replaced.
  url: ""
  collection: recalld
  shards: 1
  replicas: 1

trial:
  postgresImage: postgres:18
  valkeyImage: valkey/valkey:9
  storage: 10Gi
  storageClass: ""

# Where users reach the gateway. With an ingress it is https://HOST, unless set here.
publicUrl: ""

ports:
  http: 7437
  grpc: 7438
  metrics: 9464

clusterDomain: cluster.local

# Seconds that a stopping pod goes on serving, while Services and DNS learn that it is leaving.
drainDelay: 10

# Further variables for every part and the migration job: see docs/settings.md.
env: {}

tls:
  # A Secret with tls.crt, tls.key and ca.crt, for *.NAMESPACE.svc.CLUSTER_DOMAIN. It turns on TLS for all gRPC.
  secretName: ""

# What every part gets, unless it says otherwise under `parts`.
defaults:
  replicas: 1
  autoscaling:
    enabled: false
    maxReplicas: 6
    cpuPercent: 70
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 512Mi}
  nodeSelector: {}
  tolerations: []

parts:
  gateway:
    resources:
      requests: {cpu: 250m, memory: 192Mi}
      limits: {memory: 1Gi}
  index:
    resources:
      requests: {cpu: 500m, memory: 512Mi}
      limits: {memory: 2Gi}
  knowledge:
    resources:
      limits: {memory: 1Gi}
  memory: {}
  profiles: {}
  recall: {}
  rules: {}
  topics: {}
  voice: {}

ingress:
  host: ""
  className: ""
  tlsSecretName: ""
  annotations: {}

networkPolicy:
  enabled: true
  # Who may reach the gateway, and who may read metrics, as NetworkPolicy peers. Empty admits anyone.
  gatewayFrom: []
  metricsFrom: []
