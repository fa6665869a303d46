# POSTGRES_PASSWORD=... docker compose -f docs/deploy/compose.yaml up
name: tidemark

services:
  tidemark:
    build: {context: ../.., dockerfile: docs/deploy/Dockerfile}
    environment:
      TIDEMARK_DATABASE_URL: postgres://app@postgres/app
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    ports: ["127.0.0.1:8080:8080"]
    # The secret key is kept here.
    volumes: ["tidemark:/data"]
    stop_grace_period: 40s
    restart: unless-stopped
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:18
    environment:
      POSTGRES_USER: app
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck: {test: [CMD, pg_isready, -h, 127.0.0.1, -U, app], interval: 2s, retries: 30}
    restart: unless-stopped

volumes:
  tidemark:
  postgres:
