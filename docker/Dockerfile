# From the repository's root: docker build --file docker/Dockerfile --tag stream-al:0.2.0 .
FROM python:3.11-slim AS build
# Only to make this empty folder.
WORKDIR /var/lib/stream-al
WORKDIR /src
COPY LICENSE README.md constraints.txt pyproject.toml ./
COPY stream_al stream_al
RUN python -m venv --without-pip /opt/stream-al \
    && python -m pip --python /opt/stream-al/bin/python install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim
COPY --from=build /opt/stream-al /opt/stream-al
# A volume that is mounted here takes over the owner, so the console can keep its history in it.
COPY --from=build --chown=10001:10001 /var/lib/stream-al /var/lib/stream-al
ENV PATH="/opt/stream-al/bin:$PATH"
# Every command listens on this one port, so that one health check serves them all.
ENV STREAM_AL_HOST=0.0.0.0
ENV STREAM_AL_PORT=8000
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
EXPOSE 8000
# http.client ignores the proxy variables that a plant may set for its containers.
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s CMD ["python", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['STREAM_AL_PORT'])); c.request('GET', '/healthz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["stream-al"]
CMD ["run"]
