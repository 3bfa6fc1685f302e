# One image for every part. From the repository's root: docker build -f deploy/Dockerfile -t recalld .
FROM python:3.11-slim AS build
RUN pip install --no-cache-dir uv
COPY . /source
RUN uv venv /opt/recalld \
    && uv pip install --python /opt/recalld --compile-bytecode --constraints /source/requirements.lock /source
# The model is baked in, so that a pod starts with no download and no way out to the internet.
ARG MODEL=ibm-granite/granite-embedding-107m-multilingual
RUN RECALLD_CACHE=/opt/recalld/cache RECALLD_MODEL=$MODEL /opt/recalld/bin/python /source/deploy/bake_model.py \
    && chmod -R a+rX /opt/recalld/cache

FROM python:3.11-slim
ARG MODEL=ibm-granite/granite-embedding-107m-multilingual
RUN useradd --uid 10001 --home-dir /data --create-home recalld
COPY --from=build /opt/recalld /opt/recalld
ENV PATH=/opt/recalld/bin:$PATH \
    RECALLD_HOME=/data \
    RECALLD_CACHE=/opt/recalld/cache \
    RECALLD_MODEL=$MODEL \
    RECALLD_HOST=0.0.0.0 \
    GRPC_VERBOSITY=ERROR \
    RECALLD_METRICS_PORT=9464 \
    RECALLD_LOG_FORMAT=json
USER 10001:10001
WORKDIR /data
EXPOSE 7437 7438 9464
HEALTHCHECK --interval=10s --start-period=60s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:9464/readyz')"]
ENTRYPOINT ["recalld"]
CMD ["serve", "all"]
