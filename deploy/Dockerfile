# From the project's root: docker build -f deploy/Dockerfile -t codecrace .

FROM python:3.12-slim AS build
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY codecrace codecrace
COPY strategies strategies
COPY stream stream
COPY sims sims
RUN python -m venv /opt/codecrace && /opt/codecrace/bin/pip install --no-cache-dir .

FROM python:3.12-slim
COPY --from=build /opt/codecrace /opt/codecrace
# Open to any user id, so that the container can run as the owner of the output folder.
RUN install -d -m 1777 /state
ENV PATH=/opt/codecrace/bin:$PATH \
    CODECRACE_LIBRARY=/library \
    CODECRACE_OUT=/out \
    CODECRACE_STATE=/state \
    CODECRACE_HTTP_HOST=0.0.0.0 \
    NUMBA_CACHE_DIR=/state/kernels
USER 1000:1000
VOLUME /state
EXPOSE 9464
HEALTHCHECK CMD ["python", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:9464/healthz')"]
ENTRYPOINT ["codecrace"]
CMD ["serve"]
