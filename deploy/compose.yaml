# A fleet on one Docker host. Put DATABASE_PASSWORD and the model's key in .env, beside this file.
name: milepost

x-milepost: &milepost
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  env_file: .env
  environment:
    PGPASSWORD: &password ${DATABASE_PASSWORD:?Set DATABASE_PASSWORD in deploy/.env}
  init: true
  # Temporal takes a while to make its tables and namespace; until then a worker exits and is started again.
  restart: unless-stopped
  depends_on:
    postgres:
      condition: service_healthy
    temporal:
      condition: service_started

services:
  postgres:
    image: postgres:16
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: milepost
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, milepost]
      interval: 2s
      retries: 30

  temporal:
    image: temporalio/auto-setup:1.25.0
    restart: unless-stopped
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: milepost
      POSTGRES_PWD: *password
    depends_on:
      postgres:
        condition: service_healthy

  server:
    <<: *milepost
    command: [serve, --host, 0.0.0.0]
    ports:
      - 127.0.0.1:8420:8420
    volumes:
      - ./config.toml:/etc/milepost/config.toml:ro
      - shared:/shared
      - server:/data

  worker:
    <<: *milepost
    command: [worker, --host, 0.0.0.0, --port, "9420"]
    deploy:
      replicas: 2
    stop_grace_period: 90s # More than fleet.drain_seconds.
    # Docker's default profiles forbid the user namespaces and the fresh /proc that bubblewrap needs.
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
    volumes:
      - ./config.toml:/etc/milepost/config.toml:ro
      - shared:/shared
      - cache:/cache
    healthcheck:
      test: [CMD, curl, -fsS, "http://127.0.0.1:9420/health"]
      interval: 10s
      start_period: 60s

volumes:
  postgres:
  shared:
  server:
  cache:
