# One server:   docker compose up                           http://127.0.0.1:8000
# A cluster:    docker compose --profile cluster up proxy   http://127.0.0.1:8080
# Ports are published on loopback only. Set NEARFIT_ADMIN_KEYS before you change that.

x-keys: &keys
  NEARFIT_ADMIN_KEYS: ${NEARFIT_ADMIN_KEYS:-}
  NEARFIT_PREDICT_KEYS: ${NEARFIT_PREDICT_KEYS:-}

x-cluster-image: &cluster-image
  profiles: [cluster]
  build:
    context: .
    args:
      EXTRAS: "[cluster]"
  restart: unless-stopped

x-replica: &replica
  <<: *cluster-image
  command: nearfit serve --no-auth --allowed-hosts localhost,replica-1,replica-2
  environment:
    <<: *keys
    NEARFIT_DATABASE_URL: postgresql://nearfit:${POSTGRES_PASSWORD:-nearfit}@postgres/nearfit
    NEARFIT_FILES_URL: /data
    NEARFIT_SCHEDULER: tcp://scheduler:8786
  volumes: [cluster-files:/data]
  stop_grace_period: 70s
  depends_on:
    postgres: {condition: service_healthy}
    worker: {condition: service_started}

services:
  nearfit:
    build: .
    command: nearfit serve --no-auth --allowed-hosts localhost,nearfit --data-dir /data
    environment: *keys
    ports: ["127.0.0.1:8000:8000"]
    volumes: [data:/data]
    stop_grace_period: 70s
    restart: unless-stopped

  proxy:
    profiles: [cluster]
    image: nginx:1.28-alpine
    ports: ["127.0.0.1:8080:8000"]
    volumes: [./deploy/nginx.conf:/etc/nginx/conf.d/default.conf:ro]
    restart: unless-stopped
    depends_on:
      replica-1: {condition: service_healthy}
      replica-2: {condition: service_healthy}

  replica-1: *replica
  replica-2: *replica

  postgres:
    profiles: [cluster]
    image: postgres:15
    environment:
      POSTGRES_USER: nearfit
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-nearfit}
    volumes: [cluster-catalogue:/var/lib/postgresql/data]
    restart: unless-stopped
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username nearfit
      interval: 2s
      retries: 30

  scheduler:
    <<: *cluster-image
    command: dask scheduler --no-dashboard
    healthcheck: {disable: true}

  worker:
    <<: *cluster-image
    command: dask worker tcp://scheduler:8786 --nthreads 1 --memory-limit 2GiB --no-dashboard
    volumes: [cluster-files:/data:ro]
    healthcheck: {disable: true}
    deploy: {replicas: 2}
    depends_on: [scheduler]

volumes:
  data:
  cluster-catalogue:
  cluster-files:
