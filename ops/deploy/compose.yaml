# One edge, three instances and PostgreSQL on one machine. docs/deploy.md explains the variables.
name: roomd

x-roomd: &roomd
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Longer than drain.timeout_ms.
  stop_grace_period: 30s
  depends_on:
    postgres: {condition: service_healthy}

x-settings: &settings
  ROOMD__APP__ID: ${APP_ID:-sandbox}
  ROOMD__STORE__URL: postgres://roomd:${POSTGRES_PASSWORD:?set it in .env}@postgres/roomd?sslmode=disable
  ROOMD__AUTH__CLUSTER_SECRET: ${CLUSTER_SECRET:?set it in .env}

services:
  edge:
    <<: *roomd
    image: ${ROOMD_IMAGE:-roomd}
    command: [edge, "--listen=0.0.0.0:7700", "--admin-listen=0.0.0.0:7701"]
    environment:
      <<: *settings
      ROOMD__AUTH__ADMIN_TOKEN: ${ADMIN_TOKEN:?set it in .env}
      ROOMD__AUTH__JOIN_SECRET: ${JOIN_SECRET:?set it in .env}
      ROOMD__AUTH__ANONYMOUS: ${ANONYMOUS:-false}
    ports:
      - ${PLAY_ADDRESS:-127.0.0.1:7700}:7700
      - ${ADMIN_ADDRESS:-127.0.0.1:7701}:7701
    healthcheck:
      test: [CMD, roomd, probe, "127.0.0.1:7701/readyz"]

  instance:
    <<: *roomd
    image: ${GAME_IMAGE:-${ROOMD_IMAGE:-roomd}}
    environment: *settings
    deploy:
      replicas: ${INSTANCES:-3}

  postgres:
    image: ${POSTGRES_IMAGE:-postgres:17}
    restart: unless-stopped
    environment:
      POSTGRES_USER: roomd
      # From version 18 the image's default is elsewhere, and it refuses to start beside a volume that it does not use.
      PGDATA: /var/lib/postgresql/data
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - store:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the server opens only once its first start has set the database up.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=roomd]
      interval: 2s
      start_period: 60s

volumes:
  store:
