# recalld on one host, with real Postgres, Qdrant and Valkey. docs/operations.md has the steps.
name: recalld

services:
  recalld:
    image: recalld
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      RECALLD_POSTGRES_URL: postgresql://recalld:${POSTGRES_PASSWORD:?Set it to letters and digits}@postgres/recalld
      RECALLD_REDIS_URL: redis://valkey:6379
      RECALLD_QDRANT_URL: http://qdrant:6333
      RECALLD_SERVICE_KEY: ${RECALLD_SERVICE_KEY:?Set it to a long random secret}
      RECALLD_PUBLIC_URL: ${RECALLD_PUBLIC_URL:-}
    # On loopback, for a TLS proxy to put in front.
    ports: ["127.0.0.1:7437:7437", "127.0.0.1:7438:7438"]
    read_only: true
    tmpfs: ["/tmp", "/data:uid=10001,gid=10001"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    restart: unless-stopped
    depends_on: [postgres, qdrant, valkey]

  postgres:
    image: postgres:18
    # Otherwise an error's details would put users' text in the log.
    command: [postgres, -c, log_error_verbosity=terse]
    environment:
      POSTGRES_USER: recalld
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it to letters and digits}
    volumes: ["postgres:/var/lib/postgresql"]
    restart: unless-stopped

  qdrant:
    # The release that matches qdrant-client in requirements.lock.
    image: qdrant/qdrant:${QDRANT_VERSION:-v1.21.0}
    environment:
      QDRANT__TELEMETRY_DISABLED: "true"
    volumes: ["qdrant:/qdrant/storage"]
    restart: unless-stopped

  valkey:
    image: valkey/valkey:9
    command: [valkey-server, --save, "", --maxmemory, 128mb, --maxmemory-policy, allkeys-lru]
    restart: unless-stopped

volumes:
  postgres:
  qdrant:
