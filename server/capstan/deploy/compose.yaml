name: capstan

services:
  capstan:
    build:
      context: ../../..
      dockerfile: server/capstan/deploy/Dockerfile
    environment:
      DATABASE_URL: postgres://capstan:${POSTGRES_PASSWORD:?put letters and digits in .env}@postgres/capstan
      CAPSTAN_PUBLIC_URL: ${CAPSTAN_PUBLIC_URL:-http://127.0.0.1:3000}
    # It speaks plain HTTP, so other machines reach it through a proxy.
    ports: ["127.0.0.1:3000:3000"]
    volumes: ["secret-key:/var/lib/capstan"]
    depends_on:
      postgres: { condition: service_healthy }
    stop_grace_period: 35s
    restart: unless-stopped

  postgres:
    # The version of the pg_dump in Capstan's image.
    image: postgres:17
    environment:
      POSTGRES_USER: capstan
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 256mb
    healthcheck:
      # Over TCP, which is closed while a new database is being made.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "capstan"]
      interval: 2s
      retries: 60
    restart: unless-stopped

volumes:
  secret-key:
  postgres:
