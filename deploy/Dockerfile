# One image for the server and the workers. Build from the repository's root.
FROM python:3.12-slim-bookworm

RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates curl fonts-noto-cjk git poppler-utils \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml requirements.lock README.md LICENSE /opt/milepost/
COPY src /opt/milepost/src
RUN pip install --no-cache-dir -c /opt/milepost/requirements.lock "/opt/milepost[fleet,web,mcp,chat]"

RUN useradd --create-home --uid 1000 milepost \
    && install -d -o milepost -g milepost /data /cache /shared
USER milepost
ENV MILEPOST_HOME=/data MILEPOST_CACHE=/cache MILEPOST_CONFIG=/etc/milepost/config.toml
ENTRYPOINT ["milepost"]
