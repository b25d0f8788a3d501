# From the repository's root: docker build -f deploy/Dockerfile -t stream-reduct:0.3.0 .
FROM python:3.15-slim AS build
WORKDIR /source
COPY pyproject.toml README.md ./
COPY stream_reduct stream_reduct
RUN python -m venv /opt/venv && /opt/venv/bin/pip install --no-cache-dir ".[registry]"

FROM python:3.15-slim
COPY --from=build /opt/venv /opt/venv
RUN useradd --uid 10001 --user-group --no-create-home worker \
    && install --directory --owner worker --group worker /var/cache/stream-reduct
# Kernels are compiled for the processor that runs them, so their cache fills on first use.
ENV PATH=/opt/venv/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/stream-reduct \
    STREAM_REDUCT_WEB_HOST=0.0.0.0
USER 10001:10001
VOLUME /var/cache/stream-reduct
EXPOSE 6066
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:6066/healthz')"]
ENTRYPOINT ["stream-reduct"]
CMD ["worker", "--config", "/etc/stream-reduct/config.toml"]
