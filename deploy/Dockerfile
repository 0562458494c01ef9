# From the top of the repository: docker build -f deploy/Dockerfile -t comity:0.1.0 .
FROM python:3.11-slim-bookworm AS build
RUN pip install --no-cache-dir uv==0.14.0
ENV UV_PROJECT_ENVIRONMENT=/opt/comity UV_COMPILE_BYTECODE=1 UV_LINK_MODE=copy UV_PYTHON_DOWNLOADS=never
WORKDIR /source
# The dependencies have a layer of their own, which a change to the code leaves alone.
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-dev --extra mcp --extra a2a --extra tracing --no-install-project
COPY README.md LICENSE ./
COPY contracts contracts
COPY engine engine
COPY services services
RUN uv sync --locked --no-dev --extra mcp --extra a2a --extra tracing --no-editable

FROM python:3.11-slim-bookworm
COPY --from=build /opt/comity /opt/comity
ENV PATH=/opt/comity/bin:$PATH PYTHONUNBUFFERED=1
USER 10001:10001
ENTRYPOINT ["comity"]
CMD ["--help"]
