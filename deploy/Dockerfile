# The gateway alone, without torch or pandas. From the repository's root:
#   docker buildx build -f deploy/Dockerfile --platform linux/amd64,linux/arm64 -t faultlore .
FROM python:3.11-slim AS build
WORKDIR /src
COPY pyproject.toml README.md LICENSE ./
COPY schemas schemas
COPY edge_runtime edge_runtime
COPY trainer trainer
RUN python -m venv /opt/faultlore \
    && /opt/faultlore/bin/pip install --no-cache-dir --only-binary :all: ".[metrics]"

FROM python:3.11-slim
RUN useradd --uid 10001 --user-group --no-create-home faultlore \
    && install -d -o faultlore -g faultlore -m 700 /var/lib/faultlore
COPY --from=build /opt/faultlore /opt/faultlore
ENV PATH=/opt/faultlore/bin:$PATH
USER 10001:10001
VOLUME /var/lib/faultlore
ENTRYPOINT ["faultlore"]
CMD ["--help"]
