name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: bash .ci/run

  index-on-qdrant:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    services:
      qdrant:
        image: qdrant/qdrant:v1.21.0
        ports: ["6333:6333"]
    env:
      RECALLD_QDRANT_URL: http://127.0.0.1:6333
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: curl --fail --silent --retry 30 --retry-delay 1 --retry-all-errors "$RECALLD_QDRANT_URL/readyz"
      - run: make test ARGS=tests/index

  image:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      COMPOSE_FILE: deploy/compose.yaml
      POSTGRES_PASSWORD: onlyforthisjob
      RECALLD_SERVICE_KEY: only-for-this-job
    steps:
      - uses: actions/checkout@v4
      - run: docker compose up --build --wait
      - name: Remember and recall through the container
        run: |
          key=$(docker compose exec -T recalld recalld keys create ci)
          docker compose exec -T -e RECALLD_KEY="$key" recalld python - 127.0.0.1:7438 \
            < docs/examples/grpc_client.py | grep 6433
      - if: failure()
        run: docker compose logs

  contract:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make breaking
